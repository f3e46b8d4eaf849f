package dev.boltmem.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.common.Problem;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.ScratchPool;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Relays that have no memory to give, or that die. */
@Tag("long")
class FullRelayTest {
    private static String pull(String from) {
        return "{'source': {'node': '" + from + "', 'region': 'w'}, 'destination': {'region': 'copy', 'create': true}}";
    }

    private static List<Range> takeAll(ScratchPool pool) {
        List<Range> taken = new ArrayList<>();
        try {
            while (true) {
                taken.add(pool.take());
            }
        } catch (Problem none) {
            return taken;
        }
    }

    @Test
    void aRingGoesAroundARelayWithoutBuffersAndNamesItWhenThereIsNoOtherWay() throws IOException {
        byte[] bytes = Bytes.random(10 << 20, 1);
        try (Cluster ring = new Cluster(4, (low, high) -> high - low != 2, Cluster.NONE, -1)) {
            ring.node(2).create("w", bytes);
            ScratchPool pool = ring.node(1).inside().scratch;
            List<Range> taken = takeAll(pool);

            JsonNode around = ring.node(0).transfer(pull("n2")).expect(200).json();
            assertThat(around.get("route")).map(JsonNode::asString).containsExactly("n2", "n3", "n0");
            Bytes.assertSame(ring.node(0).read("copy"), bytes);
            ring.node(0).emptyOut();

            ring.node(3).close();
            Eventually.holds(() -> assertThat(ring.node(0).transfer(pull("n2")).problem(502, "link_failed"))
                    .contains("no room to relay on n1"));

            assertThat(ring.node(1).post("/slabs/trim", "").json().get("bytes").asLong())
                    .isZero();
            taken.forEach(pool::give);
            assertThat(ring.node(1).post("/slabs/trim", "").json().get("bytes").asLong())
                    .isEqualTo(1L << 30);
            assertThat(pool.bytes()).isZero();
            ring.node(0).transfer(pull("n2")).expect(200);
        }
    }

    @Test
    void transfersThatCrossInFullRelaysAllArrive() throws IOException {
        int part = 5 << 20;
        byte[] bytes = Bytes.random(part, 2);
        try (Cluster chain = new Cluster(5, (low, high) -> high - low == 1, Cluster.NONE, -1)) {
            chain.nodes(2).forEach(relay -> relay.create("ballast", 256 << 20));
            chain.nodes(0, 4).forEach(end -> end.create("w", bytes));
            record Started(TestBroker on, String id, String copy) {}
            List<Started> all = IntStream.range(0, 80)
                    .mapToObj(i -> {
                        // Two readers on each side share a path through the middle.
                        TestBroker reader = chain.node(List.of(0, 1, 3, 4).get(i % 4));
                        String request = pull(i % 4 < 2 ? "n4" : "n0").replace("copy", "copy-" + i);
                        return new Started(reader, reader.startTransfer(request), "copy-" + i);
                    })
                    .toList();
            for (Started started : all) {
                assertThat(started.on()
                                .awaitTransfer(started.id())
                                .path("error")
                                .toString())
                        .isEmpty();
                Bytes.assertSame(started.on().read(started.copy()), bytes);
            }
            assertThat(chain.node(2).inside().scratch.bytes()).isLessThanOrEqualTo(64 << 20);
        }
    }

    @Test
    void aRelayThatDiesMidwayIsAnUnavailablePeer() throws IOException {
        try (Cluster chain = new Cluster(4, (low, high) -> high - low == 1, Cluster.NONE, 2)) {
            chain.node(3).create("w", 250 << 20);
            chain.node(0).create("copy", 250 << 20);
            String id = chain.node(0).startTransfer(pull("n3"));
            chain.node(2).process().destroyForcibly();
            assertThat(chain.node(0).awaitTransfer(id).at("/error/code").asString())
                    .isEqualTo("peer_unavailable");
        }
    }
}
