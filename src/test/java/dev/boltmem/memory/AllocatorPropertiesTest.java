package dev.boltmem.memory;

import static dev.boltmem.common.Sizes.MIB;
import static dev.boltmem.memory.Slab.PAGE_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.boltmem.common.Code;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.MemoryHeadroom;
import dev.boltmem.platform.RawMemory;
import io.micrometer.core.instrument.Clock;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tuple;
import net.jqwik.api.constraints.IntRange;

class AllocatorPropertiesTest {
    sealed interface Step {}

    record Allocate(long size, boolean zeroed) implements Step {}

    record Free(int which) implements Step {}

    private static SlabFactory factory() {
        return new SlabFactory(NodeIdentity.startingNow("test"), new MemoryHeadroom(Path.of("/no-limits")), List.of());
    }

    @Provide
    Arbitrary<List<Step>> steps() {
        Arbitrary<Long> sizes = Combinators.combine(
                        Arbitraries.oneOf(
                                Arbitraries.longs().between(1, 4),
                                Arbitraries.longs().between(1, 40)),
                        Arbitraries.of(0L, 1L, PAGE_BYTES - 1))
                .as((pages, slack) -> pages * PAGE_BYTES - slack);
        Arbitrary<Step> allocate =
                Combinators.combine(sizes, Arbitraries.of(true, false)).as(Allocate::new);
        Arbitrary<Step> free = Arbitraries.integers().between(0, 63).map(Free::new);
        return Arbitraries.frequencyOf(Tuple.of(5, allocate), Tuple.of(4, free))
                .list()
                .ofMaxSize(120);
    }

    @Property(seed = "1", tries = 150)
    void behavesLikeAMapOfPages(
            @ForAll @IntRange(min = 1, max = 96) int capacityPages,
            @ForAll @IntRange(min = 1, max = 24) int slabPages,
            @ForAll("steps") List<Step> steps) {
        long capacity = capacityPages * PAGE_BYTES;
        SlabFactory factory = factory();
        try (Allocator allocator = new Allocator(capacity, slabPages * PAGE_BYTES, factory, Clock.SYSTEM)) {
            Model model = new Model(allocator, capacity);
            factory.onRetirement(model::retired);
            for (Step step : steps) {
                if (step instanceof Allocate allocate) {
                    model.allocate(allocate);
                } else if (step instanceof Free free && !model.live.isEmpty()) {
                    model.free(free.which() % model.live.size());
                }
                model.checkUsage();
            }
            while (!model.live.isEmpty()) {
                model.free(0);
            }
            model.allocate(new Allocate(capacity, true));
            model.free(0);
        }
    }

    @Property(seed = "2", tries = 3)
    void theWholeCapacityFitsAfterALongMixOfSmallAndLargeRegions(@ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        List<Range> live = new ArrayList<>();
        int refused = 0;
        try (Allocator allocator = new Allocator(128 * MIB, 32 * MIB, factory(), Clock.SYSTEM)) {
            for (int step = 0; step < 30_000; step++) {
                long size = random.nextInt(100) < 9 ? 11 * MIB : 1 + random.nextLong(128 << 10);
                try {
                    live.add(allocator.allocate(size, false));
                } catch (Problem full) {
                    refused++;
                    for (int count = live.size() / 4; count >= 0; count--) {
                        allocator.free(live.remove(random.nextInt(live.size())));
                    }
                }
            }
            assertThat(refused).as("times that the mix ran out of room").isGreaterThan(100);
            live.forEach(allocator::free);

            allocator.free(allocator.allocate(32 * MIB, false));
            allocator.free(allocator.allocate(128 * MIB, false));
        }
    }

    /** Knows which pages are in use, and nothing of how the allocator chooses among the others. */
    private static final class Model {
        private record Filled(Range range, byte filling) {}

        final List<Filled> live = new ArrayList<>();
        private final Map<Slab, BitSet> usedPages = new HashMap<>();
        private final Allocator allocator;
        private final long capacity;
        private int allocations;

        Model(Allocator allocator, long capacity) {
            this.allocator = allocator;
            this.capacity = capacity;
        }

        void allocate(Allocate step) {
            if (step.size() > largestThatFits()) {
                Allocator.Usage before = allocator.usage();
                assertThatExceptionOfType(Problem.class)
                        .isThrownBy(() -> allocator.allocate(step.size(), step.zeroed()))
                        .matches(refusal -> refusal.code() == Code.NO_ROOM);
                assertThat(allocator.usage()).isEqualTo(before);
                return;
            }
            Range range = allocator.allocate(step.size(), step.zeroed());
            assertThat(range.address() % PAGE_BYTES).isZero();
            assertThat(range.length()).isEqualTo(page(step.size() + PAGE_BYTES - 1) * PAGE_BYTES);
            assertThat(range.end()).isLessThanOrEqualTo(range.slab().size());
            BitSet used = usedPages.computeIfAbsent(range.slab(), fresh -> new BitSet());
            assertThat(used.get(page(range.offset()), page(range.end())).cardinality())
                    .as("pages given out twice")
                    .isZero();
            used.set(page(range.offset()), page(range.end()));
            if (step.zeroed()) {
                assertFilled(range, (byte) 0);
            }
            byte filling = (byte) (1 + allocations++ % 255);
            bytes(range).put(filled(range, filling));
            live.add(new Filled(range, filling));
        }

        void free(int index) {
            Filled freed = live.remove(index);
            Range range = freed.range();
            assertFilled(range, freed.filling());
            usedPages.get(range.slab()).clear(page(range.offset()), page(range.end()));
            allocator.free(range);
        }

        void retired(Slab slab) {
            assertThat(usedPages.remove(slab).cardinality())
                    .as("pages in use in a retired slab")
                    .isZero();
        }

        void checkUsage() {
            Allocator.Usage usage = allocator.usage();
            assertThat(usage.usedBytes())
                    .isEqualTo(live.stream()
                            .mapToLong(filled -> filled.range().length())
                            .sum());
            assertThat(usage.slabBytes())
                    .isEqualTo(usedPages.keySet().stream().mapToLong(Slab::size).sum())
                    .isLessThanOrEqualTo(capacity);
            assertThat(usage.largestFreeBytes()).isEqualTo(largestThatFits());
        }

        /** The longest run of free pages, or a new slab in place of all the empty ones. */
        private long largestThatFits() {
            long unpinned = capacity;
            long longestRun = 0;
            for (Map.Entry<Slab, BitSet> slab : usedPages.entrySet()) {
                unpinned -= slab.getValue().isEmpty() ? 0 : slab.getKey().size();
                long run = 0;
                for (int page = 0; page < page(slab.getKey().size()); page++) {
                    run = slab.getValue().get(page) ? 0 : run + PAGE_BYTES;
                    longestRun = Math.max(longestRun, run);
                }
            }
            return Math.max(unpinned, longestRun);
        }

        private static void assertFilled(Range range, byte filling) {
            assertThat(bytes(range).mismatch(ByteBuffer.wrap(filled(range, filling))))
                    .as("offset of the first byte that is not %d", filling)
                    .isEqualTo(-1);
        }

        private static byte[] filled(Range range, byte filling) {
            byte[] bytes = new byte[(int) range.length()];
            Arrays.fill(bytes, filling);
            return bytes;
        }

        private static ByteBuffer bytes(Range range) {
            return RawMemory.view(range.address(), (int) range.length());
        }

        private static int page(long offset) {
            return (int) (offset / PAGE_BYTES);
        }
    }
}
