package dev.boltmem.memory;

import static dev.boltmem.common.Sizes.GIB;
import static dev.boltmem.common.Sizes.KIB;
import static dev.boltmem.common.Sizes.MIB;
import static dev.boltmem.memory.Slab.PAGE_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import io.micrometer.core.instrument.Clock;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where the allocator puts regions, at real sizes and on many seeds. */
class PlacementTest {
    private static final int MR_BUDGET = 32;

    private record Refusals(int all, int whileNearlyEmpty) {}

    private CountedSlabs slabs = new CountedSlabs();
    private Allocator allocator = new Allocator(2 * GIB, GIB, slabs, Clock.SYSTEM);

    private void restart(long capacity, long slabSize) {
        slabs = new CountedSlabs();
        allocator = new Allocator(capacity, slabSize, slabs, Clock.SYSTEM);
    }

    private static Random random(int seed) {
        // Seeds that are close give first numbers that are close.
        return new Random(seed * 0x9E3779B97F4A7C15L);
    }

    private static long logUniform(Random random, long least, long most) {
        return Sizes.roundUp((long) (least * Math.pow((double) most / least, random.nextDouble())), PAGE_BYTES);
    }

    /** Deletes at random to stay within three quarters of the capacity, and at times sooner. Ends with nothing live. */
    private Refusals churn(Random random, int creates, long largest, double earlyDeletes) {
        long capacity = allocator.usage().capacityBytes();
        List<Range> live = new ArrayList<>();
        long used = 0;
        int refused = 0;
        int whileNearlyEmpty = 0;
        for (int i = 0; i < creates; i++) {
            long size = logUniform(random, 4 * KIB, largest);
            while (!live.isEmpty() && (used + size > capacity / 4 * 3 || random.nextDouble() < earlyDeletes)) {
                Range deleted = live.remove(random.nextInt(live.size()));
                used -= deleted.length();
                allocator.free(deleted);
            }
            try {
                live.add(allocator.allocate(size, false));
                used += size;
            } catch (Problem noRoom) {
                refused++;
                whileNearlyEmpty += used < capacity / 10 ? 1 : 0;
            }
        }
        live.forEach(allocator::free);
        return new Refusals(refused, whileNearlyEmpty);
    }

    private List<Range> createAll(List<Long> sizes) {
        return sizes.stream().map(size -> allocator.allocate(size, false)).toList();
    }

    private void assertFits(List<Long> sizes, String when) {
        assertThatCode(() -> createAll(sizes).forEach(allocator::free))
                .as("%d regions from %d bytes, %s", sizes.size(), sizes.get(0), when)
                .doesNotThrowAnyException();
    }

    /** Shards that differ by up to a tenth, a short last one and two small regions, in any order. */
    private static List<Long> model(Random random, long bytes) {
        int shards = (int) Math.pow(200, random.nextDouble());
        double spread = random.nextBoolean() ? 0.1 : 0.005;
        double[] shares = random.doubles(shards + 1, 1 - spread, 1).toArray();
        shares[shards] = random.nextDouble();
        double sum = Arrays.stream(shares).sum();
        List<Long> sizes = new ArrayList<>(List.of(PAGE_BYTES, logUniform(random, PAGE_BYTES, bytes / 100)));
        long weights = bytes - sizes.get(0) - sizes.get(1) - PAGE_BYTES;
        for (double share : shares) {
            sizes.add(Math.max(PAGE_BYTES, (long) (weights * share / sum) & -PAGE_BYTES));
        }
        Collections.shuffle(sizes, random);
        return sizes;
    }

    private static List<Long> equalRun(Random random, long bytes) {
        int count = (int) Math.pow(2000, random.nextDouble());
        return Collections.nCopies(count, bytes / count & -PAGE_BYTES);
    }

    @Test
    void threeRegionsOf550MibFitIn2Gib() {
        assertFits(Collections.nCopies(3, 550 * MIB), "when new");
    }

    @ParameterizedTest
    @CsvSource({"64, 1024", "512, 256", "2048, 1024", "2048, 64", "16384, 1024", "131072, 1024", "131072, 8192"})
    void modelsAndEqualRunsFill95PercentOfAnEmptyBroker(long capacityMib, long slabMib) {
        long capacity = capacityMib * MIB;
        for (int seed = 0; seed < 200; seed++) {
            Random random = random(seed);
            restart(capacity, slabMib * MIB);
            for (int round = 0; round < 4; round++) {
                long bytes = capacity / 100 * 95;
                assertFits(
                        random.nextBoolean() ? model(random, bytes) : equalRun(random, bytes),
                        "seed " + seed + ", round " + round);
                if (random.nextBoolean()) {
                    churn(random, 50, capacity / 2, 0.3);
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"0", "0.45"})
    void smallRegionsSeldomStandInTheWayOfLargeOnes(double earlyDeletes) {
        for (int seed = 0; seed < 40; seed++) {
            restart(2 * GIB, GIB);
            Refusals refusals = churn(random(seed), 3000, GIB, earlyDeletes);
            assertThat(refusals.all()).as("refusals with seed %d", seed).isLessThanOrEqualTo(32);
            assertThat(refusals.whileNearlyEmpty())
                    .as("with under a tenth in use, and seed %d", seed)
                    .isZero();
            assertThat(slabs.mostAtOnce).isLessThanOrEqualTo(MR_BUDGET);
        }
    }

    @ParameterizedTest
    @CsvSource({"256", "2048", "8192", "16384"})
    void equalRunsAndMixesStayWithinTheBudgetOfMrs(long capacityMib) {
        long capacity = capacityMib * MIB;
        for (int seed = 0; seed < 50; seed++) {
            Random random = random(seed);
            restart(capacity, GIB);
            createAll(equalRun(random, capacity / 100 * 95));
            assertThat(slabs.mostAtOnce).as("a run with seed %d", seed).isLessThanOrEqualTo(MR_BUDGET);

            restart(capacity, GIB);
            churn(random, 3000, logUniform(random, MIB, Math.min(GIB, capacity / 2)), 0.3);
            assertThat(slabs.mostAtOnce).as("a mix with seed %d", seed).isLessThanOrEqualTo(MR_BUDGET);
        }
    }

    @ParameterizedTest
    @CsvSource({"256, 64", "2048, 1024", "65536, 1024"})
    void aCycleOfSizesThatFitTogetherMakesNoSlabAfterItsFirstRound(long capacityMib, long slabMib) {
        long capacity = capacityMib * MIB;
        for (int seed = 0; seed < 500; seed++) {
            Random random = random(seed);
            restart(capacity, slabMib * MIB);
            if (random.nextBoolean()) {
                churn(random, 50, capacity / 2, 0.3);
            }
            int count = 1 + random.nextInt(5);
            List<Long> sizes = random.nextInt(4) == 0
                    ? equalRun(random, logUniform(random, capacity / 8, capacity / 100 * 95))
                    : LongStream.generate(() -> logUniform(random, capacity / 4096, capacity / 10 * 9 / count))
                            .limit(count)
                            .boxed()
                            .toList();
            Runnable round = random.nextBoolean()
                    ? () -> createAll(sizes).forEach(allocator::free)
                    : () -> sizes.forEach(size -> allocator.free(allocator.allocate(size, false)));
            round.run();
            int made = slabs.made;
            round.run();
            round.run();
            assertThat(slabs.made).as("slabs made with seed %d", seed).isEqualTo(made);
        }
    }

    /** KV caches of prompts of any length, beside a model. */
    @ParameterizedTest
    @CsvSource({"16384, 1", "16384, 4", "65536, 8", "65536, 16"})
    void largeRegionsOfEverChangingSizesSeldomNeedFreshMemory(long capacityMib, int atOnce) {
        for (int seed = 0; seed < 20; seed++) {
            Random random = random(seed);
            restart(capacityMib * MIB, GIB);
            allocator.allocate(capacityMib * MIB / 4, false);
            Deque<Range> live = new ArrayDeque<>();
            int madeWhileWarmingUp = 0;
            for (int i = 0; i < 1500; i++) {
                madeWhileWarmingUp = i <= 500 ? slabs.made : madeWhileWarmingUp;
                live.add(allocator.allocate(logUniform(random, 256 * MIB, 2 * GIB), false));
                if (live.size() == atOnce) {
                    allocator.free(live.remove());
                }
            }
            assertThat(slabs.made - madeWhileWarmingUp)
                    .as("slabs for 1,000 regions with seed %d", seed)
                    .isLessThan(100);
        }
    }

    @Test
    void theAdvisedCapacityIsEnoughForAnySizesInAnyOrder() {
        for (int seed = 0; seed < 2000; seed++) {
            Random random = random(seed);
            long slabSize = logUniform(random, 4 * MIB, 2 * GIB);
            long usual = logUniform(random, MIB, GIB);
            List<Long> sizes = new ArrayList<>();
            for (int count = random.nextInt(100); count >= 0; count--) {
                sizes.add(logUniform(random, usual / 4, usual));
            }
            sizes.add(logUniform(random, usual, 100 * usual));
            restart(logUniform(random, MIB, 64 * GIB), slabSize);
            restart(allocator.capacityFor(sizes), slabSize);
            assertFits(sizes, "seed " + seed);
        }
    }

    @Test
    void aMachineThatIsShortOfMemoryUsesWhateverSlabItHas() {
        Range large = allocator.allocate(GIB, false);
        allocator.free(large);
        slabs.spareBytes = 0;

        assertThat(allocator.allocate(MIB, false).slab()).isSameAs(large.slab());
    }
}
