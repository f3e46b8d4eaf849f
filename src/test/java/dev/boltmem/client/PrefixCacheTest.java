package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a test takes {@code local}, it runs over the socket and over HTTP alone. */
@TestInstance(PER_CLASS)
class PrefixCacheTest {
    private static final Map<String, String> IDENTITY = Map.of("weights", "é😀", "layout", "test");
    private static final int CHUNK_TOKENS = 4;
    private static final int MIB = 1 << 20;
    private static final int SIZE = 300_001;

    private final TestBroker here = TestBroker.start("here", "boltmem.cache.memory=64MiB", "boltmem.slab-size=16MiB");
    private final Relay cable = new Relay(here.peerPort());
    private final TestBroker there = TestBroker.start("there", "boltmem.peers=127.0.0.1:" + cable.port());
    private Broker shared;
    private Broker remote;
    private Broker peer;
    private List<byte[]> keys;

    @BeforeEach
    void connect() {
        here.awaitLinkWith(there, "tcp");
        shared = Broker.connect(ConnectOptions.defaults().url(here.url()).local(true));
        remote = Broker.connect(ConnectOptions.defaults().url(here.url()).local(false));
        peer = Broker.connect(there.url());
        keys = keys(4);
    }

    @AfterEach
    void emptyOut() {
        cable.setSlow(false);
        remote.clearCache(null, true);
        List.of(shared, remote, peer).forEach(Broker::close);
        // Each connection lasts while it has a hold, so none is left once they have all ended.
        Eventually.holds(() -> {
            System.gc();
            assertThat(here.json("/node").get("workers").asInt()).isZero();
        });
    }

    @AfterAll
    void stop() throws Exception {
        there.close();
        cable.close();
        here.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void findsTheLongestRunThatEitherWayPut(boolean local) {
        putRun(cache(!local), 3, SIZE);
        long saved = remote.cacheStatus().number("tokensSaved");

        try (CacheHit hit = cache(local).lookup(keys)) {
            assertRun(hit, 3, SIZE, "memory");
            ByteBuffer window = hit.entries().get(1).window();
            assertThat(window).isEqualTo(ByteBuffer.wrap(Bytes.random(SIZE, 1)));
            assertThat(window.isReadOnly()).isTrue();
            assertThat(window.isDirect()).isEqualTo(local);
        }

        assertThat(remote.cacheStatus().number("tokensSaved")).isEqualTo(saved + 3 * CHUNK_TOKENS);
        assertThat(chunks(cache(local), keys.subList(1, 4))).isEqualTo(2);
        assertThat(chunks(cache(local), keys.subList(3, 4))).isZero();
        assertThat(chunks(cache(local), List.of())).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void fetchesFromAPeer(boolean local) {
        putRun(peer.prefixCache(IDENTITY, CHUNK_TOKENS), 2, SIZE);

        // On a busy machine, the peer may answer too late for the first lookup.
        Eventually.holds(() -> {
            remote.clearCache(null, false);
            try (CacheHit hit = cache(local).lookup(keys)) {
                assertRun(hit, 2, SIZE, "there");
            }
        });
    }

    @Test
    void aHitMayLieInSeveralSlabs() {
        putRun(cache(true), 4, 9 * MIB);

        try (CacheHit hit = cache(true).lookup(keys)) {
            assertRun(hit, 4, 9 * MIB, "memory");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void findsTheDeepestSnapshotAndKeepsItApartFromEntries(boolean local) {
        PrefixCache cache = cache(local);
        assertThat(cache.putSnapshot(keys.get(0), bytes(10, 0))).isTrue();
        assertThat(cache.putSnapshot(keys.get(2), bytes(10, 2))).isTrue();

        try (CacheHit hit = cache.lookupSnapshot(keys)) {
            assertThat(hit.chunks()).isEqualTo(3);
            assertThat(hit.entries()).singleElement().satisfies(entry -> {
                assertThat(entry.key()).isEqualTo(keys.get(2));
                assertThat(entry.read()).isEqualTo(Bytes.random(10, 2));
            });
        }
        assertThat(chunks(cache, keys)).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void takesMoreKeysThanOneHttpRequestHolds(boolean local) {
        keys = keys(16_384);
        putRun(cache(true), 3_802, 1);
        cache(true).putSnapshot(keys.get(5_000), bytes(10, 0));

        try (CacheHit run = cache(local).lookup(keys, Eventually.PATIENCE);
                CacheHit snapshot = cache(local).lookupSnapshot(keys)) {
            assertRun(run, 3_802, 1, "memory");
            assertThat(snapshot.chunks()).isEqualTo(5_001);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aReservationAppearsOnlyAtItsCommit(boolean local) {
        PrefixCache cache = cache(local);
        try (CacheReservation abandoned = cache.reserve(keys.get(0), 8, null)) {
            abandoned.write(0, bytes(8, 0));
        }
        try (CacheReservation reservation = cache.reserve(keys.get(0), 6, null)) {
            assertThat(reservation.isWanted()).isTrue();
            reservation.window().putInt(0, 0x04030201);
            reservation.write(4, ByteBuffer.wrap(new byte[] {5, 6}));
            assertThatThrownBy(() -> reservation.write(5, bytes(2, 0))).isInstanceOf(ApiException.OutOfRange.class);
            assertThat(chunks(cache, keys)).isZero();

            assertThat(reservation.commit()).isTrue();

            assertThatThrownBy(() -> reservation.write(0, bytes(1, 0))).isInstanceOf(ClosedException.class);
        }
        try (CacheReservation again = cache.reserve(keys.get(0), 6, null)) {
            assertThat(again.isWanted()).isEqualTo(!local);
            again.window().putInt(0, -1);
            assertThat(again.commit()).isTrue();
        }
        try (CacheHit hit = cache.lookup(keys)) {
            assertThat(hit.entries().get(0).read()).containsExactly(1, 2, 3, 4, 5, 6);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPutSaysWhetherTheBrokerHasTheEntry(boolean local) {
        PrefixCache cache = cache(local);
        ByteBuffer large = bytes(8 * MIB, 0).position(1);

        assertThat(cache.put(keys.get(1), large, keys.get(0))).as("no parent").isFalse();
        assertThat(cache.put(keys.get(0), ByteBuffer.allocate(65 * MIB), null))
                .as("no room")
                .isFalse();
        assertThat(cache.put(keys.get(0), large, null)).isTrue();
        assertThat(cache.put(keys.get(0), large, null)).as("present").isTrue();

        assertThat(large.position()).isEqualTo(1);
        try (CacheHit hit = cache.lookup(keys)) {
            assertThat(hit.entries().get(0).window()).isEqualTo(large);
        }
    }

    @Test
    void aHitThatWasOnlyCopiedIsUnpinnedByItsClose() {
        putRun(cache(true), 2, SIZE);
        CacheHit hit = cache(true).lookup(keys);
        ByteBuffer both = ByteBuffer.allocate(2 * SIZE);
        hit.forEach(entry -> entry.readTo(both));
        assertThat(both.slice(SIZE, SIZE)).isEqualTo(bytes(SIZE, 1));
        assertThatThrownBy(() -> hit.entries().get(0).readTo(both)).hasMessageContaining("room for 0");
        assertThat(remote.holds()).hasSize(1);

        hit.close();

        Eventually.holds(() -> assertThat(remote.holds()).isEmpty());
        assertThat(hit.chunks()).as("and so not by the collector").isEqualTo(2);
    }

    @Test
    void aWindowKeepsItsBytesPastTheCloseAndAClear() {
        PrefixCache cache = cache(true);
        putRun(cache, 1, SIZE);
        CacheHit hit = cache.lookup(keys);
        ByteBuffer window = hit.entries().get(0).window();

        hit.close();
        cache.clear(false);
        keys.forEach(key -> cache.putSnapshot(key, ByteBuffer.allocate(SIZE)));
        shared.close();

        assertThat(window).isEqualTo(bytes(SIZE, 0));
        assertThatThrownBy(hit.entries().get(0)::read).isInstanceOf(ClosedException.class);
        assertThatThrownBy(() -> cache.lookup(keys)).isInstanceOf(ClosedException.class);
    }

    @Test
    void windowsThatAreGarbageDoNotKeepTheCacheFull() {
        PrefixCache cache = cache(true);

        for (byte[] key : keys(12)) {
            assertThat(cache.put(key, ByteBuffer.allocate(12 * MIB), null)).isTrue();
            try (CacheHit hit = cache.lookup(List.of(key))) {
                assertThat(hit.entries().get(0).window().capacity()).isEqualTo(12 * MIB);
            }
        }
    }

    @Test
    void aLookupThatWaitsForAPeerHoldsUpNoOtherCall() {
        PrefixCache cache = cache(true);
        putRun(peer.prefixCache(IDENTITY, CHUNK_TOKENS), 1, 48 * MIB);
        cable.setSlow(true);
        CompletableFuture<Void> slow = CompletableFuture.runAsync(
                () -> Eventually.holds(
                        () -> assertThat(chunks(cache, keys.subList(0, 1))).isOne()),
                work -> new Thread(work).start());
        Eventually.holds(
                () -> assertThat(here.json("/node").get("workers").asInt()).isEqualTo(2));

        assertThat(cache.put(keys.get(3), bytes(10, 0), null)).isTrue();
        assertThat(chunks(cache, keys.subList(3, 4))).isOne();
        shared.create(RegionSpec.ofSize(1)).delete();

        assertThat(slow).isNotDone();
        cable.setSlow(false);
        slow.join();
    }

    @Test
    void clearRemovesOnlyItsIdentity() {
        PrefixCache other = shared.prefixCache(Map.of("weights", "other"));
        assertThat(other.put(other.keys(new int[256]).get(0), bytes(1, 0), null))
                .isTrue();
        putRun(cache(false), 2, 1);
        putRun(peer.prefixCache(IDENTITY, CHUNK_TOKENS), 1, 1);

        assertThat(cache(true).clear(false).number("entries")).isEqualTo(2);
        assertThat(cache(true).clear(true).number("entries")).isEqualTo(1);

        assertThat(remote.cacheStatus().objects("identities"))
                .map(each -> each.text("identity"))
                .containsExactly(other.identity());
    }

    @Test
    void badArgumentsThrow() {
        PrefixCache cache = cache(true);
        byte[] key = keys.get(0);

        assertThatThrownBy(() -> cache.lookup(List.of(new byte[31]))).hasMessageContaining("32 bytes, not 31");
        assertThatThrownBy(() -> cache.lookup(Collections.nCopies(16_385, key)))
                .isInstanceOf(ApiException.LimitExceeded.class);
        assertThatThrownBy(() -> cache.lookup(keys, Duration.ofMillis(-1))).hasMessageContaining("timeout");
        assertThatThrownBy(() -> cache.lookup(keys, Duration.ofMinutes(11))).hasMessageContaining("10 minutes");
        assertThatThrownBy(() -> cache.put(key, bytes(0, 0), null)).hasMessageContaining("at least 1 byte");
        assertThatThrownBy(() -> cache.put(key, bytes(1, 0), new byte[1])).hasMessageContaining("32 bytes, not 1");
        assertThatThrownBy(() -> cache.reserve(key, 1, key)).hasMessageContaining("its own parent");
    }

    @Test
    void eachClientReadsWhatTheOtherPut() throws Exception {
        String python =
                Programs.run(Map.of(), "tools/python-for-tests").expect(0).out().strip();
        PrefixCache cache = cache(true);
        putRun(cache, 2, SIZE);
        // It stores each entry backwards, as a snapshot under a salted key.
        String script = """
                import boltmem
                with boltmem.connect() as broker:
                    cache = broker.prefix_cache({"layout": "test", "weights": "\\xe9\\U0001f600"}, chunk_tokens=4)
                    tokens = list(range(16))
                    with cache.lookup(cache.keys(tokens)) as hit:
                        for entry, key in zip(hit, cache.keys(tokens, salt=b"\\x07")):
                            assert cache.put(key, entry.numpy()[::-1].copy(), snapshot=True)
                """;

        Programs.run(Map.of("PYTHONPATH", "clients/python/src", "BOLTMEM_URL", here.url()), python, "-c", script)
                .expect(0);

        try (CacheHit hit =
                cache.lookupSnapshot(cache.keys(IntStream.range(0, 16).toArray(), new byte[] {7}))) {
            assertThat(hit.chunks()).isEqualTo(2);
            byte[] forwards = Bytes.random(SIZE, 1);
            byte[] backwards = new byte[SIZE];
            IntStream.range(0, SIZE).forEach(i -> backwards[i] = forwards[SIZE - 1 - i]);
            Bytes.assertSame(hit.entries().get(0).read(), backwards);
        }
    }

    private PrefixCache cache(boolean local) {
        return (local ? shared : remote).prefixCache(IDENTITY, CHUNK_TOKENS);
    }

    private List<byte[]> keys(int count) {
        return cache(true).keys(IntStream.range(0, count * CHUNK_TOKENS).toArray());
    }

    private void putRun(PrefixCache cache, int count, int size) {
        for (int i = 0; i < count; i++) {
            assertThat(cache.put(keys.get(i), bytes(size, i), i == 0 ? null : keys.get(i - 1)))
                    .isTrue();
        }
    }

    private void assertRun(CacheHit hit, int count, int size, String source) {
        assertThat(hit.chunks()).isEqualTo(count);
        for (int i = 0; i < count; i++) {
            CacheEntry entry = hit.entries().get(i);
            assertThat(entry.key()).isEqualTo(keys.get(i));
            assertThat(entry.source()).isEqualTo(source);
            Bytes.assertSame(entry.read(), Bytes.random(size, i));
        }
    }

    private static int chunks(PrefixCache cache, List<byte[]> keys) {
        try (CacheHit hit = cache.lookup(keys, Eventually.PATIENCE)) {
            return hit.chunks();
        }
    }

    private static ByteBuffer bytes(int size, int seed) {
        return ByteBuffer.wrap(Bytes.random(size, seed));
    }
}
