package dev.boltmem.peer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.ConnectionLeaks;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.GuardedRegion;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.TestInstance;

/** The broker {@code m}, which must be unharmed by whatever a test's peer has said to it. */
@TestInstance(PER_CLASS)
abstract class WrongPeerTestBase {
    static final String PULL = "{'source': {'node': 'a', 'region': 'far'}, 'destination': {'region': 'target'}}";
    static final String PUSH = "{'source': {'region': 'target'}, 'destination': {'node': 'a', 'region': 'far'}}";

    final TestBroker broker = TestBroker.start("m", "boltmem.capacity=4MiB", "boltmem.slab-size=4MiB");
    final int port = broker.peerPort();
    private final ConnectionLeaks leaks = new ConnectionLeaks();

    @AfterEach
    void stillServesAGoodPeer() throws IOException {
        awaitNoSession();
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            broker.transfer(PULL).expect(200);
            Bytes.assertSame(broker.read("target"), ScriptedPeer.filling(GuardedRegion.SIZE));
            List.of("/peers", "/topology", "/transfers", "/actuator/prometheus")
                    .forEach(path -> broker.get(path).expect(200));
        }
    }

    void awaitNoSession() {
        Eventually.holds(() -> assertThat(broker.inside().peers.find("a")).isNull());
    }

    @AfterAll
    void stop() {
        try (broker) {
            leaks.assertNone();
        }
    }
}
