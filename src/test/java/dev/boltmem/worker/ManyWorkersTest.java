package dev.boltmem.worker;

import static dev.boltmem.worker.RawWorker.EVENTS;
import static dev.boltmem.worker.RawWorker.TRANSFERS;
import static dev.boltmem.worker.RawWorker.WORKER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.ConnectionLeaks;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ManyWorkersTest {
    private static final int PROCESSES = 1024;

    private static long servingThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("boltmem-worker"))
                .count();
    }

    @Test
    void eachProcessHasThreeConnectionsAndCostsOneThread() throws IOException {
        Map<String, List<RawWorker>> byHello =
                Map.of(WORKER, new ArrayList<>(), EVENTS, new ArrayList<>(), TRANSFERS, new ArrayList<>());
        try (TestBroker broker = TestBroker.start("crowded")) {
            ConnectionLeaks leaks = new ConnectionLeaks();
            long threadsBefore = servingThreads();
            try {
                for (int i = 0; i < PROCESSES; i++) {
                    for (String hello : List.of(WORKER, EVENTS, TRANSFERS)) {
                        byHello.get(hello).add(new RawWorker(broker.socket(), hello));
                        byHello.get(hello).get(i).welcome.ok();
                    }
                }
                for (String hello : byHello.keySet()) {
                    try (RawWorker extra = new RawWorker(broker.socket(), hello)) {
                        assertThat(extra.welcome.code()).isEqualTo("limit_exceeded");
                        assertThat(extra.welcome.body().get("detail").asString())
                                .contains("1024");
                    }
                }
                assertThat(broker.json("/node").get("workers").asInt()).isEqualTo(PROCESSES);
                Eventually.holds(() -> assertThat(servingThreads()).isLessThanOrEqualTo(threadsBefore + PROCESSES));

                assertEveryConnectionIsServed(broker, byHello);
            } finally {
                byHello.values().forEach(connections -> connections.forEach(RawWorker::close));
            }
            leaks.assertNone();
            for (String hello : byHello.keySet()) {
                try (RawWorker later = new RawWorker(broker.socket(), hello)) {
                    later.welcome.ok();
                }
            }
        }
    }

    private static void assertEveryConnectionIsServed(TestBroker broker, Map<String, List<RawWorker>> byHello)
            throws IOException {
        broker.create("small", 1);
        broker.delete("/regions/small").expect(204);
        broker.create("whole", 256 << 20);
        // All at once, which is more than may have a thread.
        byte[] await = Frame.encode("await", 1, Frame.json("{'transfer': 't_1', 'waitMs': 0}"));
        for (RawWorker transfers : byHello.get(TRANSFERS)) {
            transfers.socket.write(await, RawWorker.TIMEOUT_MS);
        }
        for (int i = 0; i < PROCESSES; i++) {
            byHello.get(WORKER).get(i).call("open", "{'region': 'whole'}").ok();
            assertThat(byHello.get(EVENTS).get(i).read().op()).isEqualTo("retired");
            assertThat(byHello.get(TRANSFERS).get(i).read().code()).isEqualTo("transfer_not_found");
        }
    }
}
