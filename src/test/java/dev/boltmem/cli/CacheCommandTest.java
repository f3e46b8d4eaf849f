package dev.boltmem.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.client.Broker;
import dev.boltmem.client.PrefixCache;
import dev.boltmem.client.Programs;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.json.JsonMapper;

@TestInstance(PER_CLASS)
class CacheCommandTest {
    private final TestBroker there = TestBroker.startProcess("there");
    private final TestBroker here = TestBroker.start("here", TestBroker.peersSetting(there));

    @BeforeEach
    void emptyOut() {
        here.awaitLinkWith(there, "tcp");
        List.of(here, there).forEach(broker -> broker.delete("/cache").expect(200));
    }

    @AfterAll
    void stop() {
        List.of(here, there).forEach(TestBroker::close);
    }

    @Test
    void showsWhatTheCacheHoldsAndHasSaved() {
        String identity = put(here, "llama", 2);
        try (Broker broker = Broker.connect(here.url())) {
            PrefixCache cache = broker.prefixCache(Map.of("weights", "llama"));
            cache.lookup(cache.keys(new int[2 * 256])).close();
        }

        assertThat(run("cache").expect(0).out().lines().map(line -> line.replaceAll(" +", " ")))
                .containsExactly(
                        "node here",
                        "memory 2 entries in 32 KiB of 64 MiB",
                        "disk off",
                        "tokens saved 512",
                        "lookups 1",
                        "hits 2 memory",
                        "misses none",
                        "evictions none",
                        "disk writes none",
                        "disk written 0 bytes",
                        "",
                        "IDENTITY ENTRIES MEMORY",
                        identity + " 2 32KiB");
        assertThat(JsonMapper.shared().readTree(run("cache --json").expect(0).out()))
                .isEqualTo(here.json("/cache"));
    }

    @Test
    void clearsOneIdentityOrAllHereOrEverywhere() {
        String llama = put(here, "llama", 2);
        put(here, "qwen", 1);
        put(there, "llama", 3);
        put(there, "qwen", 4);

        assertThat(run("cache clear --identity " + llama).expect(0).out())
                .isEqualTo("Removed 2 entries from memory and 0 from disk.\n");
        assertThat(entries()).containsExactly(1, 7);

        assertThat(run("cache clear --everywhere --json --identity " + llama)
                        .expect(0)
                        .out())
                .contains("\"entries\":3");
        assertThat(entries()).containsExactly(1, 4);

        run("cache clear").expect(0);
        assertThat(entries()).containsExactly(0, 4);
    }

    @Test
    void aNodeThatDoesNotAnswerIsNamedAndFailsTheCommand() {
        put(here, "llama", 1);

        Shell.signal("STOP", there.process().pid());
        try {
            Programs.Result result = run("cache clear --everywhere").expect(8);

            assertThat(result.out()).contains("Removed 1 entry");
            assertThat(result.err()).contains("The cache of there is not cleared");
        } finally {
            Shell.signal("CONT", there.process().pid());
        }
        Eventually.holds(() -> run("cache clear --everywhere").expect(0));
    }

    @Test
    void badArgumentsClearNothing() {
        put(here, "llama", 1);

        assertThat(run("cache clear --identity=").expect(2).err()).contains("64 hex digits");
        assertThat(run("cache clear --identity llama").expect(2).err()).contains("64 hex digits");
        assertThat(run("cache --everywhere").expect(2).err()).contains("boltmem cache clear");
        assertThat(run("cache purge").expect(2).err()).contains("purge");

        assertThat(entries()).containsExactly(1, 0);
    }

    /** Returns the identity. */
    private static String put(TestBroker server, String weights, int chunks) {
        try (Broker broker = Broker.connect(server.url())) {
            PrefixCache cache = broker.prefixCache(Map.of("weights", weights));
            byte[] parent = null;
            for (byte[] key : cache.keys(new int[chunks * 256])) {
                assertThat(cache.put(key, ByteBuffer.allocate(16 << 10), parent))
                        .isTrue();
                parent = key;
            }
            return cache.identity();
        }
    }

    private Stream<Integer> entries() {
        return Stream.of(here, there)
                .map(broker -> broker.json("/cache").get("entries").asInt());
    }

    private Programs.Result run(String line) {
        return InProcess.run((line + " --url " + here.url()).split(" "));
    }
}
