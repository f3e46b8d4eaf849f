package dev.boltmem.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.cache.Chain;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Rings and meshes, over TCP and over simulated Thunderbolt, losing a node in the middle. */
@Tag("long")
class ClusterTest {
    private final byte[] bytes = Bytes.random(24 << 20, 1);

    private static String push(int to, String region, String transport) {
        return "{'source': {'region': 'w'}, 'destination': {'node': 'n" + to + "', 'region': '" + region
                + "', 'create': true}, 'transport': '" + transport + "'}";
    }

    private void assertPushTakes(Cluster cluster, int to, String transport, String route) {
        JsonNode transfer =
                cluster.node(0).transfer(push(to, "copy", "auto")).expect(200).json();
        assertThat(transfer.get("transport").asString()).isEqualTo(transport);
        assertThat(transfer.get("route")).map(JsonNode::asString).containsExactly(route.split(" "));
        Bytes.assertSame(cluster.node(to).read("copy"), bytes);
        cluster.node(to).delete("/regions/copy").expect(204);
    }

    private static void assertCacheEntriesCross(Cluster ring, boolean cabled) {
        Chain chain = new Chain(1, 3, 5_000_001).putAll(ring.node(0));
        double before = cabled ? ring.node(0).metric("boltmem_rdma_bytes_total", "direction='sent'") : 0;
        Eventually.holds(() -> assertThat(chain.read(ring.node(3))).hasSize(3));
        if (cabled) {
            assertThat(ring.node(0).metric("boltmem_rdma_bytes_total", "direction='sent'") - before)
                    .isGreaterThanOrEqualTo(15_000_003);
        }
    }

    private void sealSource(Cluster cluster) {
        cluster.node(0).create("w", bytes);
        cluster.node(0).post("/regions/w/seal", "").expect(200);
    }

    private void assertBroadcastIsAChain(Cluster cluster, int size, String transport) {
        JsonNode broadcast = cluster.node(0)
                .post("/broadcasts?waitMs=600000", "{'region': 'w', 'transport': '" + transport + "'}")
                .expect(200)
                .json();
        assertThat(broadcast.get("nodes").findValuesAsString("from"))
                .hasSize(size - 1)
                .doesNotHaveDuplicates();
        for (int node = 1; node < size; node++) {
            Bytes.assertSame(cluster.node(node).read("w"), bytes);
            cluster.node(node).delete("/regions/w").expect(204);
        }
    }

    /** Kills n1 while a push through or to it, and a broadcast that starts with it, are under way. */
    private void killMidway(Cluster cluster, int pushTo, int... survivors) {
        TestBroker root = cluster.node(0);
        Shell.signal("STOP", cluster.node(1).process().pid());
        CompletableFuture<Reply> pushing =
                CompletableFuture.supplyAsync(() -> root.transfer(push(pushTo, "caught", "auto")));
        String id = root.post("/broadcasts", "{'region': 'w'}")
                .expect(202)
                .json()
                .get("id")
                .asString();
        Eventually.holds(() -> assertThat(root.json("/holds").get("holds")).isNotEmpty());
        cluster.node(1).process().destroyForcibly();

        Reply caught = pushing.join();
        if (caught.status() == 200) {
            Bytes.assertSame(cluster.node(pushTo).read("caught"), bytes);
        } else {
            assertThat(caught.problem(502, "peer_unavailable")).contains("n1");
        }
        JsonNode broadcast = root.json("/broadcasts/" + id + "?waitMs=600000");
        assertThat(broadcast.at("/error/detail").asString()).startsWith("It did not reach n1. ");
        cluster.nodes(survivors).forEach(node -> Bytes.assertSame(node.read("w"), bytes));
        cluster.nodes(survivors).forEach(TestBroker::emptyOut);
        Eventually.holds(() -> assertThat(root.json("/holds").get("holds")).isEmpty());
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "rdma"})
    void aRingRelaysTheShortWayAndThenTheLongWay(String transport) throws IOException {
        boolean cabled = transport.equals("rdma");
        try (Cluster ring = new Cluster(5, Cluster.RING_OF_FIVE, cabled ? Cluster.RING_OF_FIVE : Cluster.NONE, 1)) {
            sealSource(ring);
            assertThat(ring.node(0).json("/topology").get("nodes")).hasSize(5);
            assertBroadcastIsAChain(ring, 5, transport);
            if (cabled) {
                assertThat(ring.node(0).metric("boltmem_rdma_bytes_total", "direction='sent'"))
                        .as("the source sends each byte once")
                        .isEqualTo(bytes.length);
            }
            assertPushTakes(ring, 2, transport, "n0 n1 n2");
            assertPushTakes(ring, 3, transport, "n0 n4 n3");
            assertCacheEntriesCross(ring, cabled);

            killMidway(ring, 2, 2, 3, 4);
            assertPushTakes(ring, 2, transport, "n0 n4 n3 n2");
            assertThat(ring.node(0).json("/topology").get("nodes"))
                    .map(JsonNode::asString)
                    .doesNotContain("n1");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "rdma"})
    void aMeshGoesDirectAndAroundWhatFails(String transport) throws IOException {
        boolean cabled = transport.equals("rdma");
        try (Cluster mesh = new Cluster(4, Cluster.MESH, cabled ? Cluster.MESH : Cluster.NONE, 1)) {
            sealSource(mesh);
            assertBroadcastIsAChain(mesh, 4, transport);
            assertPushTakes(mesh, 3, transport, "n0 n3");

            killMidway(mesh, 1, 2, 3);
            assertPushTakes(mesh, 2, transport, "n0 n2");
            if (cabled) {
                mesh.fabric.unplug("c03");
                mesh.node(3).awaitLinks("n0", "rdma", 0);
                assertPushTakes(mesh, 3, "rdma", "n0 n2 n3");
            }
        }
    }
}
