package dev.boltmem.memory;

import static dev.boltmem.common.Sizes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.MemoryHeadroom;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.testing.Eventually;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AllocatorTest {
    @TempDir
    Path root;

    private final List<String> retired = new ArrayList<>();
    private Allocator allocator;

    @BeforeEach
    void start() {
        start(16 * MIB);
    }

    private void start(long capacity) {
        SlabFactory factory = new SlabFactory(NodeIdentity.startingNow("test"), new MemoryHeadroom(root), List.of());
        factory.onRetirement(slab -> retired.add(slab.id()));
        allocator = new Allocator(capacity, 4 * MIB, factory, Clock.SYSTEM);
    }

    @AfterEach
    void stop() {
        allocator.close();
    }

    private static ByteBuffer bytes(Range range) {
        return RawMemory.view(range.address(), (int) range.length());
    }

    private static boolean isAll(Range range, int value) {
        byte[] expected = new byte[(int) range.length()];
        Arrays.fill(expected, (byte) value);
        return bytes(range).equals(ByteBuffer.wrap(expected));
    }

    private static void fill(Range range, int value) {
        byte[] filling = new byte[(int) range.length()];
        Arrays.fill(filling, (byte) value);
        bytes(range).put(filling);
    }

    @Test
    void aSlabIsMadeAheadOnlyIfThereIsNoneAndTheCapacityIsAmple() {
        allocator.makeFirstSlab();
        allocator.makeFirstSlab();
        assertThat(allocator.usage().usedBytes()).isZero();
        assertThat(allocator.slabs())
                .hasSize(1)
                .containsExactly(allocator.allocate(4 * MIB, true).slab());
        allocator.makeFirstSlab();
        assertThat(allocator.slabs()).hasSize(1);

        start(7 * MIB);
        allocator.makeFirstSlab();
        assertThat(allocator.slabs()).isEmpty();
    }

    @Test
    void aSlabThatIsMadeAheadTakesNoRoomFromACreate() {
        for (int round = 0; round < 50; round++) {
            start(8 * MIB);
            CompletableFuture<Void> ahead = CompletableFuture.runAsync(allocator::makeFirstSlab);
            List<Range> all = List.of(allocator.allocate(4 * MIB, false), allocator.allocate(4 * MIB, false));
            ahead.join();
            assertThat(allocator.usage().usedBytes()).isEqualTo(8L * MIB);
            all.forEach(allocator::free);
            allocator.close();
        }
    }

    @Test
    void aSlabThatIsSlowToMakeAheadCostsTheCacheNoEntry() {
        CountedSlabs source = new CountedSlabs();
        Allocator slow = new Allocator(16 * MIB, 4 * MIB, source, Clock.SYSTEM);
        CompletableFuture<Void> begun = new CompletableFuture<>();
        source.beforeCreate = () -> Threads.sleep(begun.complete(null) ? 3 * Allocator.LEND_WAIT_MS / 2 : 0);
        CompletableFuture<Void> ahead = CompletableFuture.runAsync(slow::makeFirstSlab);
        begun.join();

        assertThat(slow.lend(MIB)).isNotNull();
        ahead.join();
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void randomUseNeverOverlapsShowsOldBytesOrLosesRoom(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        Map<Range, Integer> live = new LinkedHashMap<>();
        try (Scrubber scrubber = new Scrubber(allocator)) {
            for (int step = 0; step < 1500; step++) {
                long size = 1 + random.nextLong(random.nextInt(10) == 0 ? 6 * MIB : 200_000);
                if (random.nextBoolean() && size <= allocator.usage().largestFreeBytes()) {
                    Range range = allocator.allocate(size, true);
                    assertThat(range.address() % Slab.PAGE_BYTES).isZero();
                    assertThat(range.length()).isBetween(size, size + Slab.PAGE_BYTES - 1);
                    assertThat(isAll(range, 0)).isTrue();
                    live.put(range, 1 + step % 255);
                    fill(range, live.get(range));
                } else if (!live.isEmpty()) {
                    Range range = List.copyOf(live.keySet()).get(random.nextInt(live.size()));
                    assertThat(isAll(range, live.remove(range))).isTrue();
                    allocator.free(range);
                }
                assertThat(allocator.usage().usedBytes())
                        .isEqualTo(
                                live.keySet().stream().mapToLong(Range::length).sum());
                assertThat(allocator.usage().slabBytes()).isLessThanOrEqualTo(16 * MIB);
            }
        }
        live.keySet().forEach(allocator::free);
        assertThat(allocator.allocate(16 * MIB, false).length()).isEqualTo(16 * MIB);
    }

    @Test
    void emptySlabsAreRetiredOnlyWhenAnotherSizeNeedsTheRoom() {
        Range small = allocator.allocate(1, true);
        allocator.free(small);
        allocator.free(allocator.allocate(8 * MIB, true));
        assertThat(retired).isEmpty();

        allocator.allocate(16 * MIB, true);
        assertThat(retired).hasSize(2).contains(small.slab().id());
    }

    @Test
    void aSmallRegionDoesNotPinAnOversizedSlab() {
        start(1024 * MIB);
        Range large = allocator.allocate(8 * MIB, true);
        allocator.free(large);
        assertThat(allocator.allocate(1, true).slab()).isNotSameAs(large.slab());
    }

    @Test
    void oldBytesAreSkippedOnRequestAndScrubbedWhenIdle() {
        Range first = allocator.allocate(MIB, true);
        fill(first, 7);
        allocator.free(first);
        Range second = allocator.allocate(MIB, false);
        assertThat(isAll(second, 7)).isTrue();

        allocator.free(second);
        try (Scrubber scrubber = new Scrubber(allocator)) {
            Eventually.holds(() -> assertThat(isAll(second, 0)).isTrue());
        }
    }

    @Test
    void aLargeRangeIsZeroedToItsLastByteAndNoFurther() {
        start(256 * MIB);
        Range whole = allocator.allocate(16 * MIB, true);
        fill(whole, 7);
        allocator.free(whole);
        Range large = allocator.allocate(11 * MIB + 1, true);
        assertThat(large.slab()).isSameAs(whole.slab());
        assertThat(isAll(large, 0)).isTrue();
        assertThat(isAll(new Range(whole.slab(), large.end(), 16 * MIB - large.end()), 7))
                .isTrue();
    }

    @Test
    void aRefusalGivesTheFiguresAndRetiresNothing() {
        allocator.allocate(5 * MIB, true);
        allocator.free(allocator.allocate(1, true));
        assertThatThrownBy(() -> allocator.allocate(12 * MIB, true))
                .hasMessageContainingAll("12 MiB", "5 MiB of the capacity of 16 MiB", "fits is 11 MiB");
        assertThat(retired).isEmpty();
    }

    @Test
    void takesNoMoreThanTheMachineCanSpare() throws IOException {
        start(256 * MIB);
        Files.createDirectories(root.resolve("proc"));
        Files.writeString(root.resolve("proc/meminfo"), "MemAvailable: " + 130 * 1024 + " kB\n");

        assertThatThrownBy(() -> allocator.allocate(3 * MIB, true))
                .hasMessageContaining("the machine's available memory leaves 2 MiB");
        assertThat(allocator.allocate(MIB, true).slab().size()).isEqualTo(2 * MIB);
    }
}
