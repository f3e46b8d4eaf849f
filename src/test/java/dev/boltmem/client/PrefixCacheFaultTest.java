package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Each test has the same cache twice: over the socket, and over HTTP alone. */
@Tag("long")
class PrefixCacheFaultTest {
    private static final ByteBuffer BYTES = ByteBuffer.wrap(new byte[] {1, 2, 3});

    @Test
    void aKilledBrokerMissesAndItsSuccessorIsFound() {
        try (TestBroker first = TestBroker.startProcess("alone");
                Broker local = connect(first, true);
                Broker remote = connect(first, false)) {
            List<PrefixCache> caches = caches(local, remote);
            List<byte[]> keys = caches.get(0).keys(new int[2]);
            assertThat(caches.get(0).put(keys.get(0), BYTES, null)).isTrue();
            List<CacheHit> hits =
                    caches.stream().map(cache -> cache.lookup(keys)).toList();
            List<CacheReservation> reservations = caches.stream()
                    .map(cache -> cache.reserve(keys.get(1), 3, keys.get(0)))
                    .toList();

            first.process().destroyForcibly().onExit().join();

            for (CacheReservation reservation : reservations) {
                reservation.write(0, BYTES.slice());
                assertThat(reservation.commit()).isFalse();
            }
            for (PrefixCache cache : caches) {
                assertOff(cache, keys);
                assertThatThrownBy(() -> cache.clear(false)).isInstanceOf(BrokerUnreachableException.class);
            }
            try (TestBroker second = TestBroker.start("alone", "server.port=" + first.port())) {
                caches.forEach(cache -> awaitWorking(cache, keys.get(1)));
                assertThat(second.json("/cache").get("entries").asInt()).isOne();
            }
            for (CacheHit hit : hits) {
                assertThat(hit.entries().get(0).window()).isEqualTo(BYTES);
                hit.close();
            }
        }
    }

    /** The limit ends a test in which every call waits for the broker. */
    @Test
    @Timeout(300)
    void aFrozenBrokerMissesAndLeavesNothingHeld() {
        try (TestBroker broker = TestBroker.startProcess("alone");
                Broker local = connect(broker, true);
                Broker remote = connect(broker, false)) {
            List<PrefixCache> caches = caches(local, remote);
            List<byte[]> keys = caches.get(0).keys(new int[2]);
            caches.forEach(cache -> awaitWorking(cache, keys.get(0)));

            Shell.signal("STOP", broker.process().pid());
            try {
                for (int round = 0; round < 100; round++) {
                    caches.forEach(cache -> assertOff(cache, keys));
                }
            } finally {
                Shell.signal("CONT", broker.process().pid());
            }

            caches.forEach(cache -> awaitWorking(cache, keys.get(1)));
            // The lookup that was given up on has been answered meanwhile, with a hold.
            Eventually.holds(() -> assertThat(local.holds()).isEmpty());
        }
    }

    @Test
    void aCacheThatIsOffMisses() {
        try (TestBroker broker = TestBroker.start("alone", "boltmem.cache.memory=0");
                Broker local = connect(broker, true);
                Broker remote = connect(broker, false)) {
            caches(local, remote).forEach(cache -> assertOff(cache, cache.keys(new int[2])));
        }
    }

    private static Broker connect(TestBroker broker, boolean local) {
        return Broker.connect(ConnectOptions.defaults().url(broker.url()).local(local));
    }

    private static List<PrefixCache> caches(Broker local, Broker remote) {
        return List.of(local.prefixCache(Map.of("weights", "w"), 1), remote.prefixCache(Map.of("weights", "w"), 1));
    }

    private static void assertOff(PrefixCache cache, List<byte[]> keys) {
        assertThat(cache.lookup(keys, Duration.ZERO)).isEmpty();
        assertThat(cache.lookupSnapshot(keys, Duration.ZERO)).isEmpty();
        assertThat(cache.put(keys.get(0), BYTES, null)).isFalse();
        try (CacheReservation reservation = cache.reserveSnapshot(keys.get(0), 3)) {
            reservation.window().put(BYTES.slice());
            assertThat(reservation.commit()).isFalse();
        }
    }

    private static void awaitWorking(PrefixCache cache, byte[] key) {
        Eventually.holds(() -> {
            assertThat(cache.put(key, BYTES, null)).isTrue();
            try (CacheHit hit = cache.lookup(List.of(key))) {
                assertThat(hit.entries()).map(CacheEntry::read).containsExactly(BYTES.array());
            }
        });
    }
}
