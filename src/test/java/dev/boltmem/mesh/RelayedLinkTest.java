package dev.boltmem.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.transfer.LinkConformance;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The conformance suite over two relays, along a chain of TCP sessions. */
class RelayedLinkTest extends LinkConformance {
    private final Cluster chain = new Cluster(4, (low, high) -> high - low == 1, Cluster.NONE, -1);

    RelayedLinkTest() throws IOException {}

    @Override
    protected TestBroker near() {
        return chain.node(0);
    }

    @Override
    protected TestBroker far() {
        return chain.node(3);
    }

    @Override
    protected String transport() {
        return "tcp";
    }

    @AfterEach
    void theRelaysKeepNothing() {
        chain.nodes(1, 2).forEach(TestBroker::awaitEmpty);
    }

    @AfterAll
    void stop() {
        chain.close();
    }

    @Test
    void aTransferLargerThanARelaysMemoryPassesAndReportsItsRoute() {
        byte[] bytes = Bytes.random(100 * MIB, 1);
        near().create("source", bytes);
        chain.node(1).create("ballast", 200 * MIB);

        JsonNode transfer =
                near().transfer(push(", 'create': true", "")).expect(200).json();
        assertThat(transfer.get("route")).map(JsonNode::asString).containsExactly("n0", "n1", "n2", "n3");
        Bytes.assertSame(far().read("destination"), bytes);
        assertThat(near().json("/regions/destination?node=n3").get("node").asString())
                .isEqualTo("n3");
        assertThat(near().json("/peers").get("peers").findValuesAsString("node"))
                .containsExactly("n1");
        chain.node(1).delete("/regions/ballast").expect(204);
    }

    @Test
    void aRelayNeedsNoneOfItsCapacity() {
        byte[] bytes = Bytes.random(20 * MIB, 2);
        near().create("source", bytes);
        chain.node(2).create("ballast", 256 * MIB);
        near().transfer(push(", 'create': true", "")).expect(200);
        Bytes.assertSame(far().read("destination"), bytes);
        chain.node(2).delete("/regions/ballast").expect(204);
    }
}
