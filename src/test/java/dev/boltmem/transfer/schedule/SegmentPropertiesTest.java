package dev.boltmem.transfer.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.link.Link;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.RandomSegments;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.transfer.protocol.OffsetOrder;
import dev.boltmem.transfer.protocol.Segments;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;
import net.jqwik.api.statistics.Statistics;

class SegmentPropertiesTest {
    record Segment(long source, long destination, long length) {
        long[] triple() {
            return new long[] {source, destination, length};
        }
    }

    /** No generated layout reaches past this, on either side. */
    private static final int SPAN = 400;

    private static TestBroker broker;

    @BeforeContainer
    static void start() {
        broker = TestBroker.start("solo");
    }

    @AfterContainer
    static void stop() {
        broker.close();
    }

    /** Segments that never overlap in the destination, in any order. Many adjoin, on one side or on both. */
    @Provide
    Arbitrary<List<Segment>> layouts() {
        record Next(long gap, long length, long source, boolean followsOn) {}
        Arbitrary<Next> next = Combinators.combine(
                        Arbitraries.of(0L, 0L, 1L, 9L),
                        Arbitraries.longs().between(1, 20),
                        Arbitraries.longs().between(0, 150),
                        Arbitraries.of(true, false))
                .as(Next::new);
        return Combinators.combine(next.list().ofMinSize(1).ofMaxSize(12), Arbitraries.longs())
                .as((steps, order) -> {
                    List<Segment> segments = new ArrayList<>();
                    Segment last = new Segment(0, 0, 0);
                    for (Next step : steps) {
                        last = new Segment(
                                step.followsOn() ? last.source() + last.length() : step.source(),
                                last.destination() + last.length() + step.gap(),
                                step.length());
                        segments.add(last);
                    }
                    Collections.shuffle(segments, new Random(order));
                    return segments;
                });
    }

    @Provide
    Arbitrary<Long> bases() {
        return Arbitraries.of(0L, (1L << 31) - 50, (1L << 32) - 50, Long.MAX_VALUE - SPAN);
    }

    @Provide
    Arbitrary<Long> extremes() {
        return Combinators.combine(
                        Arbitraries.of(0L, 3L, 1L << 32, 1L << 62, Long.MAX_VALUE - 2, Long.MAX_VALUE),
                        Arbitraries.longs().between(-2, 2))
                .as(Long::sum);
    }

    @Provide
    Arbitrary<List<Segment>> crowded() {
        Arbitrary<Long> offsets = Arbitraries.longs().between(0, 60);
        return Combinators.combine(offsets, offsets, Arbitraries.longs().between(1, 8))
                .as(Segment::new)
                .list()
                .ofMinSize(2)
                .ofMaxSize(6);
    }

    @Property(seed = "1", tries = 500)
    void batchesCarryEachByteOnceFromItsOwnSource(
            @ForAll("layouts") List<Segment> layout,
            @ForAll("bases") long sourceBase,
            @ForAll("bases") long destinationBase,
            @ForAll @IntRange(min = 1, max = 60) int batchBytes,
            @ForAll @IntRange(min = 1, max = 5) int batchPieces,
            @ForAll Random failures) {
        long[] asked = flat(layout.stream()
                .map(at -> new Segment(sourceBase + at.source(), destinationBase + at.destination(), at.length()))
                .toList());
        Map<Long, Long> expected = new HashMap<>();
        assertThat(cover(asked, expected)).isTrue();

        Segments planned = new Segments(asked).planned();

        assertThat(planned.bytes()).isEqualTo(expected.size());
        assertThat(planned.readsWhatItWrites())
                .isEqualTo(expected.values().stream().anyMatch(expected::containsKey));
        assertThat(new Segments(planned.triples().clone()).planned().triples())
                .as("the plan that the other node makes of this one's")
                .isEqualTo(planned.triples());
        Map<Long, Long> carried = new HashMap<>();
        for (BatchSplitter splitter = new BatchSplitter(planned); !splitter.isExhausted(); ) {
            if (failures.nextBoolean()) {
                splitter.preferSourceOrder();
            }
            long[] pieces = splitter.next(new Link.BatchLimit(batchBytes, batchPieces));
            assertThat(new Segments(pieces).bytes()).isLessThanOrEqualTo(batchBytes);
            assertThat(pieces.length / 3).isLessThanOrEqualTo(batchPieces);
            if (failures.nextInt(4) == 0) {
                splitter.putBack(pieces);
            } else {
                assertThat(cover(pieces, carried))
                        .as("no byte is carried twice")
                        .isTrue();
            }
        }
        assertThat(carried).isEqualTo(expected);
    }

    @Property(seed = "7")
    void offsetsOfAnySizeAreSorted(@ForAll Random random, @ForAll long varyingBits) {
        long[] triples = random.longs(3L * (1 + random.nextInt(600)))
                .map(any -> any & varyingBits & Long.MAX_VALUE)
                .toArray();

        int[] order = OffsetOrder.of(triples, 1);

        assertThat(IntStream.of(order).boxed())
                .containsExactlyElementsOf(IntStream.range(0, triples.length / 3)
                        .boxed()
                        .sorted(Comparator.comparingLong(i -> triples[3 * i + 1]))
                        .toList());
    }

    @Property(seed = "2")
    void segmentsAreRefusedExactlyWhenTwoWriteOneByte(@ForAll("crowded") List<Segment> segments) {
        boolean apart = cover(flat(segments), new HashMap<>());

        Problem refusal = catchThrowableOfType(Problem.class, () -> new Segments(flat(segments)).planned());

        assertThat(refusal == null).isEqualTo(apart);
        if (!apart) {
            assertThat(refusal).hasMessageContaining("overlap in the destination");
        }
        expectBoth(apart);
    }

    @Property(seed = "3", tries = 3000)
    void aSegmentIsAcceptedExactlyWhenUnboundedArithmeticPutsItInside(
            @ForAll("extremes") long source,
            @ForAll("extremes") long destination,
            @ForAll("extremes") long length,
            @ForAll("extremes") long size) {
        BigInteger end = BigInteger.valueOf(Math.max(source, destination)).add(BigInteger.valueOf(length));
        boolean wellFormed = source >= 0 && destination >= 0 && length > 0;
        boolean inside = wellFormed && end.compareTo(BigInteger.valueOf(size)) <= 0;

        Problem refusal = catchThrowableOfType(Problem.class, () -> {
            Segments planned = new Segments(new long[] {source, destination, length}).planned();
            planned.checkWithinSource("a", size);
            planned.checkWithinDestination("b", size);
        });

        assertThat(refusal == null ? null : refusal.code())
                .isEqualTo(inside ? null : wellFormed ? Code.OUT_OF_RANGE : Code.INVALID_REQUEST);
        expectBoth(inside);
    }

    @Property(seed = "4", tries = 80)
    void aCopyWithinOneRegionReadsItAsItWas(@ForAll("layouts") List<Segment> layout) {
        byte[] before = Bytes.random(SPAN, 1);
        long[][] segments = layout.stream().map(Segment::triple).toArray(long[][]::new);
        broker.create("r", before);
        try {
            broker.transfer("{'source': {'region': 'r'}, 'destination': {'region': 'r'}, 'segments': "
                            + Arrays.deepToString(segments) + "}")
                    .expect(200);

            Bytes.assertSame(broker.read("r"), RandomSegments.apply(segments, before, before));
        } finally {
            broker.delete("/regions/r");
        }
        expectBoth(new Segments(flat(layout)).planned().readsWhatItWrites());
    }

    /** Fails a property whose inputs nearly all fall on one side. */
    private static void expectBoth(boolean side) {
        Statistics.collect(side);
        Statistics.coverage(seen -> {
            seen.check(true).percentage(share -> share > 3);
            seen.check(false).percentage(share -> share > 3);
        });
    }

    private static long[] flat(List<Segment> segments) {
        return segments.stream()
                .flatMapToLong(segment -> LongStream.of(segment.triple()))
                .toArray();
    }

    /** Returns false if a destination byte had a source already. */
    private static boolean cover(long[] triples, Map<Long, Long> sourceByDestination) {
        boolean apart = true;
        for (int i = 0; i < triples.length; i += 3) {
            for (long at = 0; at < triples[i + 2]; at++) {
                apart &= sourceByDestination.put(triples[i + 1] + at, triples[i] + at) == null;
            }
        }
        return apart;
    }
}
