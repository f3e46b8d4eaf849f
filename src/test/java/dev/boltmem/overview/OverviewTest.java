package dev.boltmem.overview;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.concurrent.SharedResult;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class OverviewTest {
    private static List<String> states(TestBroker asked) {
        return asked.json("/overview")
                .get("nodes")
                .valueStream()
                .map(each ->
                        each.get("node").asString() + " " + each.get("state").asString())
                .toList();
    }

    @Test
    void nodesBehindANeighbourAnswerAndAFrozenOneHoldsUpNoOther() throws IOException {
        try (TestBroker a = TestBroker.start("a");
                FaultyProxy path = new FaultyProxy(a.peerPort());
                TestBroker b = TestBroker.start("b", path.peersSetting());
                TestBroker c = TestBroker.start("c", TestBroker.peersSetting(b))) {
            Eventually.holds(() -> assertThat(states(c)).containsExactly("c up", "a up", "b up"));
            String source = a.create("kv", 1 << 20).get("id").asString();
            String destination = b.create("inbox", 1 << 20).get("id").asString();
            a.transfer("{'source': {'region': '%s'}, 'destination': {'node': 'b', 'region': '%s'}}"
                            .formatted(source, destination))
                    .expect(200);
            a.post("/regions/kv/seal", "{}").expect(200);
            a.post("/broadcasts?waitMs=60000", "{'region': 'kv', 'nodes': ['b']}")
                    .expect(200);

            JsonNode far = c.json("/overview").at("/nodes/1/summary");
            assertThat(far.get("version")).isEqualTo(a.json("/node").get("version"));
            assertThat(far.get("usedBytes").asLong()).isEqualTo(1 << 20);
            assertThat(far.at("/transfers/latest"))
                    .as("the broadcast's chunks are left out")
                    .singleElement()
                    .satisfies(transfer -> {
                        assertThat(transfer.get("sourceName").asString()).isEqualTo("kv");
                        assertThat(transfer.get("destinationName").asString()).isEqualTo("inbox");
                        assertThat(transfer.get("fallbackKind").asString()).isEqualTo("no_link");
                        assertThat(Instant.parse(transfer.get("startedAt").asString()))
                                .isBetween(
                                        Instant.parse(far.get("startedAt").asString()),
                                        Instant.parse(far.get("time").asString()));
                    });
            assertThat(far.at("/broadcasts/0/nodes/0/transport").asString()).isEqualTo("tcp");
            assertThat(c.json("/overview/memory?node=a").get("slabs"))
                    .isNotEmpty()
                    .isEqualTo(a.json("/slabs").get("slabs"));
            assertThat(c.get("/overview/memory?node=d").problem(404, "peer_not_found"))
                    .contains("\"d\"");

            path.freeze();
            assertThat(states(b)).isIn(List.of("b up", "a silent", "c up"), List.of("b up", "a down", "c up"));
            path.stopListening();
            path.cutEverything();
            Eventually.holds(() -> assertThat(states(b)).containsExactly("b up", "a down", "c up"));
            assertThat(b.get("/overview/memory?node=a").problem(502, "peer_unavailable"))
                    .contains("Peer a is gone");
        }
    }

    @Test
    void thoseWhoAskBeforeTheWorkStartsShareItAndLaterOnesGetAFreshResult() {
        Queue<Runnable> queue = new ArrayDeque<>();
        SharedResult<Integer> runs = new SharedResult<>(queue::add, new AtomicInteger()::incrementAndGet);
        CompletableFuture<Integer> impatient = runs.get();
        CompletableFuture<Integer> patient = runs.get();
        impatient.cancel(false);
        assertThat(queue).hasSize(1);

        queue.remove().run();
        assertThat(patient).isCompletedWithValue(1);
        CompletableFuture<Integer> later = runs.get();
        queue.remove().run();
        assertThat(later).isCompletedWithValue(2);
    }
}
