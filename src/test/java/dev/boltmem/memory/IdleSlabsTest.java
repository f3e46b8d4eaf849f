package dev.boltmem.memory;

import static dev.boltmem.common.Sizes.GIB;
import static dev.boltmem.common.Sizes.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MockClock;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class IdleSlabsTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final MockClock clock = new MockClock();
    private final Allocator allocator = new Allocator(16 * GIB, GIB, new CountedSlabs(), clock);

    private Slab useAndEmpty(long size) {
        Range range = allocator.allocate(size, false);
        allocator.free(range);
        clock.add(Duration.ofMillis(1));
        return range.slab();
    }

    @Test
    void theOneThatIsKeptIsTheLastUsedOfAtMostTheSlabSize() {
        Slab inUse = allocator.allocate(2 * GIB, false).slab();
        Range last = allocator.allocate(MIB, false);
        useAndEmpty(GIB);
        allocator.free(last);
        useAndEmpty(8 * GIB);
        clock.add(TIMEOUT);

        assertThat(allocator.releaseIdle(TIMEOUT)).isEqualTo(new Allocator.ReleasedSlabs(2, 9 * GIB));
        assertThat(allocator.slabs()).containsExactly(inUse, last.slab());
        assertThat(allocator.hasIdleSlab(TIMEOUT)).isFalse();
    }

    @Test
    void theTimeCountsFromEachSlabsLastUse() {
        Slab again = useAndEmpty(2 * GIB);
        useAndEmpty(4 * GIB);
        clock.add(TIMEOUT.minusSeconds(1));
        assertThat(allocator.releaseIdle(TIMEOUT).slabs()).isZero();

        useAndEmpty(2 * GIB);
        clock.add(Duration.ofSeconds(1));
        allocator.releaseIdle(TIMEOUT);
        assertThat(allocator.slabs()).containsExactly(again);

        clock.add(TIMEOUT);
        allocator.releaseIdle(TIMEOUT);
        assertThat(allocator.slabs()).isEmpty();
    }

    @Test
    void aTrimKeepsOnlyTheSlabsInUse() {
        Slab inUse = allocator.allocate(2 * GIB, false).slab();
        long bytes = Stream.of(MIB, 3 * GIB)
                .map(this::useAndEmpty)
                .mapToLong(Slab::size)
                .sum();

        assertThat(allocator.releaseEmpty()).isEqualTo(new Allocator.ReleasedSlabs(2, bytes));
        assertThat(allocator.slabs()).containsExactly(inUse);
    }
}
