package dev.boltmem.cache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.SlabFactory;
import dev.boltmem.platform.MemoryHeadroom;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The memory tier on a real allocator of 16 MiB, of which it may take 8. */
class CacheMemoryTest {
    private static final int MIB = 1 << 20;

    private final AtomicLong machineSpare = new AtomicLong();
    private Timers timers;
    private Allocator allocator;
    private CacheMetrics metrics;
    private LocalCache cache;

    @BeforeEach
    void start() {
        machineSpare.set(Long.MAX_VALUE);
        timers = new Timers("test");
        SlabFactory slabs = new SlabFactory(NodeIdentity.startingNow("a"), new MemoryHeadroom(Path.of("/")), List.of());
        allocator = new Allocator(16 * MIB, 4 * MIB, slabs, Clock.SYSTEM);
        metrics = new CacheMetrics(new SimpleMeterRegistry());
        cache = new LocalCache(
                new CacheSettings(8 * MIB, 0, 0, Path.of("unused")), allocator, machineSpare::get, metrics, timers);
    }

    @AfterEach
    void stop() throws IOException {
        cache.close();
        cache.discardMemory();
        assertThat(allocator.lentBytes()).isZero();
        allocator.close();
        timers.close();
    }

    private static Key key(long number) {
        return new Key(number, 0, 0, 0, false);
    }

    private boolean put(long number, Key parent, int size) {
        try (Reservation reservation = cache.reserve(new EntryInfo(key(number), parent, Key.NONE, size))) {
            if (reservation.outcome == Reservation.Outcome.RESERVED) {
                RawMemory.view(reservation.range().address(), size).put(Bytes.random(size, number));
                reservation.commit();
            }
            return reservation.outcome == Reservation.Outcome.RESERVED;
        }
    }

    private void check(EntryInfo info) {
        Entry entry = cache.memory.pin(info.key());
        assertThat(RawMemory.view(entry.range.address(), (int) info.size()))
                .isEqualTo(ByteBuffer.wrap(
                        Bytes.random((int) info.size(), info.key().a())));
        cache.memory.unpin(entry);
    }

    @Test
    void itShrinksWhileTheMachineIsShortOfMemory() {
        IntStream.range(0, 8).forEach(i -> put(i, i == 0 ? null : key(i - 1), MIB));

        machineSpare.set(-1);
        Eventually.holds(() -> assertThat(allocator.lentBytes()).isLessThan(8 * MIB));
        machineSpare.set(0);

        assertThat(metrics.evictions.view().get("low_memory")).isPositive();
        assertThat(put(100, null, MIB)).isTrue();
        assertThat(allocator.lentBytes()).isLessThan(8 * MIB);
        check(cache.memory.peek(key(0)).info);
    }

    @Test
    void entriesOfMixedSizesKeepTheirBytesWhileRegionsComeAndGo() {
        Random random = new Random(1);
        for (int number = 0; number < 600; number++) {
            int size = 1 + random.nextInt(random.nextInt(8) == 0 ? 3 * MIB : 200_000);
            Key parent = random.nextInt(4) > 0 && cache.memory.peek(key(number - 1)) != null ? key(number - 1) : null;
            assertThat(put(number, parent, size) || parent != null)
                    .as("a first entry always finds room")
                    .isTrue();
            assertThat(allocator.lentBytes()).isLessThanOrEqualTo(8 * MIB);
            if (number % 20 == 19) {
                Range region = allocator.allocate((8 + random.nextInt(9)) * (long) MIB, false);
                assertThat(allocator.usage().slabBytes() + allocator.lentBytes())
                        .isLessThanOrEqualTo(16 * MIB);
                allocator.free(region);
                cache.memory.list().forEach(this::check);
                assertThat(cache.memory.list())
                        .allMatch(info -> info.parent() == null || cache.memory.peek(info.parent()) != null);
            }
        }
    }
}
