package dev.boltmem.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Brokers that stand still for a while, as on a Mac that sleeps. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Tag("long")
class PauseTest {
    private final TestBroker a = TestBroker.startProcess("a");
    private final FaultyProxy path = new FaultyProxy(a.peerPort());
    private final TestBroker b = TestBroker.startProcess("b", path.peersSetting());

    PauseTest() throws IOException {}

    private static void signal(String name, TestBroker... brokers) {
        List.of(brokers).forEach(broker -> Shell.signal(name, broker.process().pid()));
    }

    @BeforeEach
    void connect() {
        a.awaitLinkWith(b, "tcp");
    }

    @AfterEach
    void nothingIsLeftHeld() {
        signal("CONT", a, b);
        path.heal();
        a.emptyOut();
        b.emptyOut();
    }

    @AfterAll
    void stop() throws IOException {
        a.close();
        path.close();
        b.close();
    }

    @Test
    void aPauseOfTheWholeClusterCostsNoSessionLeaseOrWait() {
        a.create("kv", 100);
        a.transfer("{'source': {'region': 'kv'}, 'destination': {'node': 'b', 'create': true, 'follow': true}}")
                .expect(200);
        int logged = b.log().length();
        CompletableFuture<Reply> wait = b.getLater("/regions/kv?signal=1&waitMs=8000");
        Eventually.holds(
                () -> assertThat(b.json("/node").get("waiters").asInt()).isOne());
        a.post("/regions", "{'name': 'leased', 'size': 1, 'ttlSeconds': 7}").expect(201);

        signal("STOP", a, b);
        Threads.sleep(9000);
        signal("CONT", a, b);
        // Long enough for a timer that is overdue to run.
        Threads.sleep(300);

        assertThat(Instant.parse(a.json("/regions/leased").get("expiresAt").asString()))
                .isInTheFuture();
        a.post("/regions/leased/renew", "{'ttlSeconds': 60}").expect(200);
        b.post("/regions/kv/signal", "{'value': 1}").expect(200);
        wait.join().expect(200);
        assertThat(b.log().substring(logged)).doesNotContain("is gone");
    }

    @Test
    void aCancelSucceedsOnlyOnceAFrozenDestinationHasStoppedWriting() {
        int size = 64 << 20;
        a.create("kv", Bytes.random(size, 1));
        b.create("buffer", size);
        path.stallAfter(1 << 20);
        String id = a.startTransfer("{'source': {'region': 'kv'}, 'destination': {'node': 'b', 'region': 'buffer'}}");
        path.awaitStall();
        signal("STOP", b);
        // More bytes now wait in the frozen broker's sockets.
        path.heal();

        assertThat(a.delete("/transfers/" + id).problem(502, "peer_unavailable"))
                .contains("may still land", "Peer b");
        signal("CONT", b);
        Eventually.holds(() -> a.delete("/transfers/" + id).expect(200));

        b.put("/regions/buffer/data", new byte[size]).expect(204);
        b.awaitLinkWith(a, "tcp");
        Bytes.assertSame(b.read("buffer"), new byte[size]);
    }
}
