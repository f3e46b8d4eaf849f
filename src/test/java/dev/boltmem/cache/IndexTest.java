package dev.boltmem.cache;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.ToIntFunction;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The order of eviction against least recently used, on made-up traffic of several kinds and scales. */
class IndexTest {
    private static final class Traffic {
        private final Random random = new Random(1);
        private final List<List<Long>> prompts = new ArrayList<>();
        private long lastBlock;

        /** So many conversations at once, each of which grows with every turn. */
        Traffic(int atOnce, ToIntFunction<Random> turns) {
            List<List<Long>> open = new ArrayList<>();
            int[] turnsLeft = new int[atOnce];
            for (int i = 0; i < atOnce; i++) {
                open.add(List.of());
            }
            while (prompts.size() < 60 * atOnce) {
                int i = random.nextInt(atOnce);
                boolean isNew = turnsLeft[i] == 0;
                turnsLeft[i] = (isNew ? turns.applyAsInt(random) : turnsLeft[i]) - 1;
                List<Long> prompt = new ArrayList<>(isNew ? List.of() : open.get(i));
                LongStream.range(0, isNew ? 10 : 1).forEach(block -> prompt.add(++lastBlock));
                open.set(i, prompt);
                prompts.add(prompt);
            }
        }
    }

    private static long hits(List<List<Long>> prompts, int capacity) {
        Index<Index.Item> index = new Index<>();
        long hits = 0;
        for (List<Long> prompt : prompts) {
            List<Index.Item> pinned = new ArrayList<>();
            Key parent = null;
            for (long block : prompt) {
                Key key = new Key(0, 0, 0, block, false);
                Index.Item item = index.get(key);
                if (item != null) {
                    hits++;
                    index.countUse(item);
                } else {
                    if (index.size() == capacity) {
                        index.remove(index.nextToEvict());
                    }
                    item = new Index.Item(new EntryInfo(key, parent, Key.NONE, 1));
                    index.add(item, 0);
                }
                index.changePins(item, 1);
                pinned.add(item);
                parent = key;
            }
            pinned.forEach(item -> index.changePins(item, -1));
        }
        assertThat(index.all())
                .as("only leaves were evicted")
                .allMatch(item -> item.info.parent() == null || index.get(item.info.parent()) != null);
        return hits;
    }

    private static long leastRecentlyUsedHits(List<List<Long>> prompts, int capacity) {
        Map<Long, Boolean> kept = new LinkedHashMap<>(16, 0.75f, true);
        long hits = 0;
        for (List<Long> prompt : prompts) {
            hits += prompt.stream().takeWhile(kept::containsKey).count();
            for (int i = prompt.size() - 1; i >= 0; i--) {
                kept.put(prompt.get(i), true);
            }
            while (kept.size() > capacity) {
                kept.remove(kept.keySet().iterator().next());
            }
        }
        return hits;
    }

    private double againstLeastRecentlyUsed(int atOnce, int blocksForEach, ToIntFunction<Random> turns) {
        List<List<Long>> prompts = new Traffic(atOnce, turns).prompts;
        return (double) hits(prompts, atOnce * blocksForEach)
                / (double) leastRecentlyUsedHits(prompts, atOnce * blocksForEach);
    }

    @ParameterizedTest
    @ValueSource(ints = {30, 300})
    void itGainsWhereMostPromptsNeverReturn(int atOnce) {
        assertThat(againstLeastRecentlyUsed(atOnce, 5, random -> random.nextInt(10) == 0 ? 10 : 1))
                .isGreaterThan(1.25);
    }

    @ParameterizedTest
    @ValueSource(ints = {30, 300})
    void itLosesNextToNothingWhereUsePredictsNoReuse(int atOnce) {
        for (int blocksForEach : new int[] {5, 15, 45}) {
            assertThat(againstLeastRecentlyUsed(atOnce, blocksForEach, random -> 2))
                    .isGreaterThan(0.99);
            assertThat(againstLeastRecentlyUsed(atOnce, blocksForEach, random -> 6))
                    .isGreaterThan(0.97);
            assertThat(againstLeastRecentlyUsed(
                            atOnce, blocksForEach, random -> 1 + (int) (5 * random.nextExponential())))
                    .isGreaterThan(0.97);
        }
    }
}
