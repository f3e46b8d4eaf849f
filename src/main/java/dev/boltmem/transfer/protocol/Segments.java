package dev.boltmem.transfer.protocol;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.annotation.JsonDeserialize;

/** A transfer's segments, flat: source offset, destination offset and length, over and over. */
@JsonDeserialize(using = Segments.Reader.class)
public final class Segments {
    private final long[] triples;

    /** Refuses numbers that cannot be a segment. */
    public Segments(long[] triples) {
        if (triples.length == 0 || triples.length % 3 != 0) {
            throw Problem.invalid("segments is empty. To move the whole region, leave it out.");
        }
        Limits.check("Segments", triples.length / 3, Limits.SEGMENTS);
        this.triples = triples;
        for (int i = 0; i < count(); i++) {
            if (source(i) < 0 || destination(i) < 0 || length(i) < 1) {
                throw Problem.invalid("%s must have offsets of at least 0 and a length of at least 1.", describe(i));
            }
            if (Math.max(source(i), destination(i)) > Long.MAX_VALUE - length(i)) {
                throw Problem.of(Code.OUT_OF_RANGE, "%s ends past 2^63.", describe(i));
            }
        }
    }

    public static Segments whole(long size) {
        return new Segments(new long[] {0, 0, size});
    }

    public long[] triples() {
        return triples;
    }

    int count() {
        return triples.length / 3;
    }

    long source(int index) {
        return triples[3 * index];
    }

    long destination(int index) {
        return triples[3 * index + 1];
    }

    long length(int index) {
        return triples[3 * index + 2];
    }

    public long bytes() {
        return IntStream.range(0, count()).mapToLong(this::length).sum();
    }

    private String describe(int index) {
        return "Segment [" + source(index) + ", " + destination(index) + ", " + length(index) + "]";
    }

    public void checkWithinSource(String region, long size) {
        checkWithin(0, "source", region, size);
    }

    public void checkWithinDestination(String region, long size) {
        checkWithin(1, "destination", region, size);
    }

    private void checkWithin(int column, String side, String region, long size) {
        for (int i = 0; i < count(); i++) {
            long end = triples[3 * i + column] + length(i);
            if (end > size) {
                throw Problem.of(
                        Code.OUT_OF_RANGE,
                        "%s ends at byte %d of the %s, but region %s has %d bytes.",
                        describe(i),
                        end,
                        side,
                        region,
                        size);
            }
        }
    }

    /** The same bytes in destination order, with neighbours merged. Refuses two segments that write one byte. */
    public Segments planned() {
        if (isPlanned()) {
            return this;
        }
        int[] order = OffsetOrder.of(triples, 1);
        long[] merged = new long[triples.length];
        int end = 0;
        for (int place = 0; place < order.length; place++) {
            int next = order[place];
            long gap = end == 0 ? 1 : destination(next) - (merged[end - 2] + merged[end - 1]);
            if (gap < 0) {
                throw overlap(order[place - 1], next);
            }
            if (gap == 0 && source(next) == merged[end - 3] + merged[end - 1]) {
                merged[end - 1] += length(next);
            } else {
                System.arraycopy(triples, 3 * next, merged, end, 3);
                end += 3;
            }
        }
        return new Segments(end == merged.length ? merged : Arrays.copyOf(merged, end));
    }

    /** The destination's node plans an order again, and would otherwise keep two copies of it. */
    private boolean isPlanned() {
        for (int i = 1; i < count(); i++) {
            long gap = destination(i) - (destination(i - 1) + length(i - 1));
            if (gap < 0 || (gap == 0 && source(i) == source(i - 1) + length(i - 1))) {
                return false;
            }
        }
        return true;
    }

    private Problem overlap(int first, int second) {
        return Problem.invalid(
                "%s and %s overlap in the destination, so the result would depend on their order.",
                describe(first), describe(second).toLowerCase(Locale.ROOT));
    }

    /** For two lists of planned segments: whether both write any one byte. */
    public boolean sharesDestinationWith(Segments other) {
        for (int mine = 0, theirs = 0; mine < count() && theirs < other.count(); ) {
            if (destination(mine) + length(mine) <= other.destination(theirs)) {
                mine++;
            } else if (other.destination(theirs) + other.length(theirs) <= destination(mine)) {
                theirs++;
            } else {
                return true;
            }
        }
        return false;
    }

    /** For planned segments within one region: whether any reads a byte that any writes. */
    public boolean readsWhatItWrites() {
        long[] starts = new long[count()];
        Arrays.setAll(starts, this::destination);
        for (int i = 0; i < count(); i++) {
            int found = Arrays.binarySearch(starts, source(i) + length(i) - 1);
            int lastBeforeEnd = found >= 0 ? found : -found - 2;
            if (lastBeforeEnd >= 0 && destination(lastBeforeEnd) + length(lastBeforeEnd) > source(i)) {
                return true;
            }
        }
        return false;
    }

    /** Reads {@code [[source, destination, length], ...]} straight into one array, and stops at the limit. */
    static final class Reader extends ValueDeserializer<Segments> {
        @Override
        public Segments deserialize(JsonParser parser, DeserializationContext context) {
            long[] triples = new long[48];
            int end = 0;
            expect(parser.currentToken(), JsonToken.START_ARRAY, 0);
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                int index = end / 3;
                Limits.check("Segments", index + 1L, Limits.SEGMENTS);
                expect(parser.currentToken(), JsonToken.START_ARRAY, index);
                triples = end == triples.length ? Arrays.copyOf(triples, 2 * end) : triples;
                for (int i = 0; i < 3; i++) {
                    expect(parser.nextToken(), JsonToken.VALUE_NUMBER_INT, index);
                    triples[end++] = parser.getLongValue();
                }
                expect(parser.nextToken(), JsonToken.END_ARRAY, index);
            }
            return new Segments(Arrays.copyOf(triples, end));
        }

        private static void expect(JsonToken found, JsonToken wanted, int index) {
            if (found != wanted) {
                throw Problem.invalid(
                        "segments[%d] must be three whole numbers: [sourceOffset, destinationOffset, length].", index);
            }
        }
    }
}
