package dev.boltmem.testing;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** Makes segments, and works out what they should do. */
public final class RandomSegments {
    private RandomSegments() {}

    /** Up to {@code count} of them, shuffled, within {@code size} on both sides, and never overlapping in the destination. */
    public static long[][] of(SplittableRandom random, int count, int size, int longest, int unit) {
        List<long[]> segments = new ArrayList<>();
        for (long at = 0; segments.size() < count; ) {
            at += random.nextBoolean() ? 0 : (long) random.nextInt(longest / unit) * unit;
            long length = (1L + random.nextInt(longest / unit)) * unit;
            if (at + length > size) {
                break;
            }
            segments.add(new long[] {random.nextLong((size - length) / unit + 1) * unit, at, length});
            at += length;
        }
        Collections.shuffle(segments, new Random(random.nextLong()));
        return segments.toArray(long[][]::new);
    }

    public static byte[] apply(long[][] segments, byte[] source, byte[] destination) {
        byte[] result = destination.clone();
        for (long[] segment : segments) {
            System.arraycopy(source, (int) segment[0], result, (int) segment[1], (int) segment[2]);
        }
        return result;
    }
}
