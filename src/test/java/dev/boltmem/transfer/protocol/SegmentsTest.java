package dev.boltmem.transfer.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.link.Link;
import dev.boltmem.testing.RandomSegments;
import dev.boltmem.transfer.schedule.BatchSplitter;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SegmentsTest {
    private static Segments of(long... triples) {
        return new Segments(triples);
    }

    @Test
    void neighboursAreMergedHoweverTheyAreOrdered() {
        assertThat(of(30, 20, 10, 0, 50, 5, 10, 0, 10, 20, 10, 10).planned().triples())
                .containsExactly(10, 0, 30, 0, 50, 5);
    }

    @Test
    void overlappingDestinationsAndOverflowAreRefused() {
        assertThatThrownBy(() -> of(0, 0, 10, 50, 9, 10).planned())
                .hasMessageContaining("[0, 0, 10] and segment [50, 9, 10]");
        assertThatThrownBy(() -> of(0, 7, 1, 5, 7, 1).planned()).hasMessageContaining("overlap");
        assertThatThrownBy(() -> of(Long.MAX_VALUE, 0, 1)).hasMessageContaining("2^63");
        assertThatThrownBy(() -> of(0, 1, Long.MAX_VALUE)).hasMessageContaining("2^63");
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4})
    void batchesCoverEveryByteExactlyOnceEvenWhenSomeAreCutAgain(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        for (int round = 0; round < 200; round++) {
            long[][] segments = RandomSegments.of(random, 1 + random.nextInt(12), 300, 40, 1);
            Segments planned = of(Stream.of(segments)
                            .flatMapToLong(LongStream::of)
                            .toArray())
                    .planned();
            Map<Long, Long> expected = new HashMap<>();
            Stream.of(segments).forEach(segment -> cover(segment, expected));
            assertThat(planned.readsWhatItWrites())
                    .isEqualTo(expected.values().stream().anyMatch(expected::containsKey));

            Map<Long, Long> covered = new HashMap<>();
            for (BatchSplitter splitter = new BatchSplitter(planned); !splitter.isExhausted(); ) {
                Link.BatchLimit batchLimit = new Link.BatchLimit(1 + random.nextInt(60), 1 + random.nextInt(4));
                long[] pieces = splitter.next(batchLimit);
                assertThat(of(pieces).bytes()).isLessThanOrEqualTo(batchLimit.bytes());
                assertThat(of(pieces).count()).isLessThanOrEqualTo(batchLimit.pieces());
                if (random.nextInt(4) == 0) {
                    splitter.putBack(pieces);
                } else {
                    cover(pieces, covered);
                }
            }
            assertThat(covered).isEqualTo(expected);
        }
    }

    private static void cover(long[] triples, Map<Long, Long> sourceByDestination) {
        for (int i = 0; i < triples.length; i += 3) {
            for (long at = 0; at < triples[i + 2]; at++) {
                assertThat(sourceByDestination.put(triples[i + 1] + at, triples[i] + at))
                        .isNull();
            }
        }
    }
}
