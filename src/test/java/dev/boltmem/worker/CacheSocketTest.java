package dev.boltmem.worker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.common.Limits;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.Base64;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.JsonNode;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CacheSocketTest {
    private static final String RESERVE = "{'key': " + keys(1) + ", 'size': 10}";
    private static final String LOOKUP = "{'keys': " + keys(1) + "}";

    private final TestBroker broker = TestBroker.start("a");

    private static String keys(int count) {
        return "'" + Base64.getEncoder().encodeToString(new byte[32 * count]) + "'";
    }

    private RawWorker worker() throws IOException {
        return new RawWorker(broker.socket(), RawWorker.WORKER);
    }

    @AfterEach
    void leavesNoMemoryBehind() {
        broker.awaitEmpty();
        Eventually.holds(() -> {
            broker.delete("/cache").expect(200);
            assertThat(broker.inside().allocator.lentBytes()).isZero();
        });
    }

    @AfterAll
    void stop() {
        broker.close();
    }

    @Test
    void anEntryAppearsOnlyAtItsCommitAndTheFirstCommitWins() throws IOException {
        try (RawWorker first = worker();
                RawWorker second = worker();
                RawWorker reader = worker()) {
            JsonNode late = first.call("cache.reserve", RESERVE).ok();
            JsonNode early = second.call("cache.reserve", RESERVE).ok();
            assertThat(late.get("offset")).isNotEqualTo(early.get("offset"));
            assertThat(reader.call("cache.lookup", LOOKUP).ok().get("offsets")).isEmpty();

            second.call("cache.commit", "{'hold': 1}").ok();
            assertThat(first.call("cache.commit", "{'hold': 1}")
                            .ok()
                            .get("stored")
                            .asBoolean())
                    .isTrue();

            assertThat(reader.call("cache.lookup", LOOKUP).ok().get("offsets")).containsExactly(early.get("offset"));
            assertThat(broker.json("/holds").findValuesAsString("region")).containsExactly("cache", "cache", "cache");
            reader.call("describe", "{'hold': 1}").ok();
        }
    }

    @Test
    void aWorkerThatEndsBeforeItsCommitLeavesNothing() throws IOException {
        try (RawWorker writer = worker()) {
            writer.call("cache.reserve", RESERVE).ok();
        }
        broker.awaitEmpty();
        assertThat(broker.json("/cache").get("entries").asInt()).isZero();
    }

    @Test
    void mistakesNameTheirCause() throws IOException {
        try (RawWorker worker = worker()) {
            worker.create("region", new byte[1]);
            worker.call("cache.lookup", "{'keys': " + keys(Limits.CACHE_KEYS) + "}")
                    .ok();

            assertThat(refusal(worker, "cache.lookup", "{'keys': " + keys(Limits.CACHE_KEYS + 1) + "}"))
                    .contains("limit of 16384");
            assertThat(refusal(worker, "cache.lookup", "{'keys': 'AAAA'}")).contains("multiple of 32");
            assertThat(refusal(worker, "cache.lookup", "{'keys': '?'}")).contains("keys", "base64");
            assertThat(refusal(worker, "cache.reserve", "{'key': " + keys(2) + ", 'size': 1}"))
                    .contains("32 bytes, not 64");
            assertThat(refusal(worker, "cache.commit", "{'hold': 1}")).contains("does not come from cache.reserve");
        }
    }

    private static String refusal(RawWorker worker, String op, String json) throws IOException {
        return worker.call(op, json).body().get("detail").asString();
    }
}
