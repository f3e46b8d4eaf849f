package dev.boltmem.cache;

import static dev.boltmem.cache.Chain.count;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.platform.RawMemory;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.RawHttp;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.JsonNode;

/** One broker with 256 MiB, of which the cache may take 64. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CacheRestTest {
    private static final int MIB = 1 << 20;

    private final TestBroker broker = TestBroker.start("a");

    @AfterEach
    void leavesNoMemoryBehind() {
        broker.emptyOut();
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
    void aLookupFindsTheLongestRunAndCountsIt() {
        new Chain(1, 3, 70_001).putAll(broker);
        JsonNode before = broker.json("/cache");

        JsonNode hit = new Chain(1, 5, 70_001).lookUp(broker, "'pinMs': 0, 'chunkTokens': 256");

        assertThat(hit.findValuesAsString("size")).containsExactly("70001", "70001", "70001");
        assertThat(List.of("/tokensSaved", "/hits/memory", "/misses/absent", "/lookups"))
                .map(field -> count(broker, field) - before.at(field).asLong())
                .containsExactly(768L, 3L, 1L, 1L);
        assertThat(broker.metric("boltmem_cache_size_bytes", "tier='memory'")).isEqualTo(3 * 70_001);
        assertThat(new Chain(1, 5, 70_001).read(broker)).containsExactly("memory", "memory", "memory");
    }

    @Test
    void theFirstBytesUnderAKeyStay() {
        Chain chain = new Chain(2, 1, 100).putAll(broker);
        assertThat(new Chain(2, 1, 5 * MIB).put(broker, 0, "")).isEqualTo("present");
        assertThat(chain.read(broker)).hasSize(1);
    }

    @Test
    void theDeepestSnapshotWinsAndIsNoOrdinaryEntry() {
        Chain chain = new Chain(3, 6, 1000);
        chain.put(broker, 0, "snapshot=true");
        chain.put(broker, 3, "snapshot=true");

        assertThat(chain.lookUp(broker, "'snapshot': true, 'pinMs': 0")
                        .get("first")
                        .asInt())
                .isEqualTo(3);
        Bytes.assertSame(
                broker.get("/cache/entries/" + chain.key(3) + "?snapshot=true").bytes(), chain.bytes(3));
        assertThat(chain.read(broker)).isEmpty();
        broker.get("/cache/entries/" + chain.key(3)).problem(404, "not_found");
    }

    @Test
    void aPromptLongerThanTheCacheKeepsItsStart() {
        Chain chain = new Chain(4, 18, 4 * MIB);
        List<String> outcomes =
                IntStream.range(0, 18).mapToObj(i -> chain.put(broker, i, "")).toList();

        assertThat(outcomes.subList(15, 18)).containsExactly("stored", "no_room", "no_parent");
        assertThat(chain.read(broker)).hasSize(16);
    }

    @Test
    void anEntryAboveTheLimitEvictsNothing() {
        Chain small = new Chain(5, 2, 100).putAll(broker);
        assertThat(new Chain(6, 1, 65 * MIB).put(broker, 0, "")).isEqualTo("no_room");
        assertThat(small.read(broker)).hasSize(2);
    }

    @Test
    void aLargeEntryFindsRoomAmongSmallOnes() {
        Chain small = new Chain(7, 64, MIB).putAll(broker);
        assertThat(new Chain(8, 1, 40 * MIB).putAll(broker).read(broker)).hasSize(1);
        assertThat(small.read(broker)).hasSize(24);
    }

    @Test
    void regionsTakeTheMemoryBackAndTheStartOfAPromptGoesLast() {
        Chain chain = new Chain(9, 64, MIB).putAll(broker);
        assertThat(broker.metric("boltmem_memory_bytes", "state='cache'")).isEqualTo(64.0 * MIB);
        assertThat(broker.metric("boltmem_memory_bytes")).isEqualTo(256.0 * MIB);
        long evicted = count(broker, "/evictions/regions");

        broker.create("most", 232 * MIB);
        assertThat(chain.read(broker)).hasSize(24);
        assertThat(count(broker, "/evictions/regions") - evicted).isEqualTo(40);

        broker.create("rest", 24 * MIB);
        assertThat(chain.put(broker, 0, "")).isEqualTo("no_room");

        broker.emptyOut();
        assertThat(chain.putAll(broker).read(broker)).hasSize(64);
    }

    @Test
    void pinnedEntriesAreNeitherEvictedNorGivenBack() {
        Chain chain = new Chain(10, 2, 30 * MIB).putAll(broker);
        try (Hit hit = broker.inside().cache.open(Key.parse(chain.key(1)))) {

            assertThat(new Chain(11, 1, 30 * MIB).put(broker, 0, "")).isEqualTo("no_room");
            assertThat(broker.post("/regions", "{'size': '256MiB'}").problem(507, "no_room"))
                    .contains("entries there are being read");
            assertThat(chain.read(broker))
                    .as("the refused create evicted nothing")
                    .hasSize(2);
            broker.delete("/cache").expect(200);
            new Chain(12, 1, 30 * MIB).putAll(broker);
            assertThat(RawMemory.view(hit.entries().get(0).range.address(), 30 * MIB))
                    .isEqualTo(ByteBuffer.wrap(chain.bytes(1)));
        }
        broker.create("all", 256 * MIB);
    }

    @Test
    void anUploadThatIsCutLeavesNothing() throws IOException {
        Chain chain = new Chain(13, 1, 100);
        try (RawHttp writer = RawHttp.begin(broker, "PUT /cache/entries/" + chain.key(0), "Content-Length: 100")) {
            writer.send("not all").stopSending();
            assertThat(writer.reply().status()).isEqualTo(400);
        }
        assertThat(chain.read(broker)).isEmpty();
    }

    @Test
    void clearingOneIdentityLeavesTheOthers() {
        Chain first = new Chain(14, 1, 10);
        Chain second = new Chain(15, 1, 20);
        first.put(broker, 0, "identity=" + "a".repeat(64));
        second.put(broker, 0, "identity=" + "b".repeat(64));

        assertThat(broker.delete("/cache?identity=" + "A".repeat(64))
                        .json()
                        .get("entries")
                        .asInt())
                .isEqualTo(1);

        assertThat(first.read(broker)).isEmpty();
        assertThat(broker.json("/cache").findValuesAsString("identity")).containsExactly("b".repeat(64));
    }

    @Test
    void badRequestsNameTheirCause() {
        String key = new Chain(16, 1, 1).key(0);
        String entry = "/cache/entries/" + key;
        byte[] one = {1};
        assertThat(List.of(
                        broker.put("/cache/entries/abc", one),
                        broker.put(entry, new byte[0]),
                        broker.put(entry + "?parent=" + key, one),
                        broker.put(entry + "?snapshot=true&parent=" + key, one),
                        broker.post("/cache/lookup", "{}"),
                        broker.post("/cache/lookup", "{'keys': [null]}"),
                        broker.post("/cache/lookup", "{'keys': [], 'timeoutMs': -1}"),
                        broker.delete("/cache?identity=")))
                .map(reply -> reply.problem(400, "invalid_request"))
                .zipSatisfy(
                        List.of(
                                "64 hexadecimal",
                                "at least 1",
                                "own parent",
                                "Leave parent out",
                                "keys",
                                "keys[]",
                                "timeoutMs",
                                "identity"),
                        (detail, cause) -> assertThat(detail).contains(cause));
        assertThat(count(broker, "/entries")).isZero();
    }

    @Test
    void aCacheOfNoBytesIsOff() {
        try (TestBroker off = TestBroker.start("off", "boltmem.cache.memory=0")) {
            Chain chain = new Chain(17, 1, 1);
            assertThat(chain.put(off, 0, "")).isEqualTo("off");
            assertThat(chain.read(off)).isEmpty();
            assertThat(count(off, "/misses/off")).isEqualTo(1);
        }
    }
}
