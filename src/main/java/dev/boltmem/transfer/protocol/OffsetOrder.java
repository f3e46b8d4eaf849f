package dev.boltmem.transfer.protocol;

import java.util.Arrays;

/** Sorts segments by one of their offsets. A radix sort, since no byte moves until this is done. */
public final class OffsetOrder {
    private static final int DIGIT_BITS = 8;
    private static final int DIGITS = 1 << DIGIT_BITS;

    private OffsetOrder() {}

    /** The triples' indexes, from the lowest number in the column to the highest. Equal ones keep their order. */
    public static int[] of(long[] triples, int column) {
        int[] order = new int[triples.length / 3];
        long differingBits = 0;
        for (int i = 0; i < order.length; i++) {
            order[i] = i;
            differingBits |= triples[3 * i + column] ^ triples[column];
        }
        int[] spare = new int[order.length];
        int[] places = new int[DIGITS + 1];
        while (differingBits != 0) {
            int shift = Long.numberOfTrailingZeros(differingBits);
            differingBits &= ~((DIGITS - 1L) << shift);
            Arrays.fill(places, 0);
            for (int at = column; at < triples.length; at += 3) {
                places[digit(triples[at], shift) + 1]++;
            }
            for (int digit = 1; digit < DIGITS; digit++) {
                places[digit] += places[digit - 1];
            }
            for (int index : order) {
                spare[places[digit(triples[3 * index + column], shift)]++] = index;
            }
            int[] sorted = spare;
            spare = order;
            order = sorted;
        }
        return order;
    }

    private static int digit(long offset, int shift) {
        return (int) (offset >>> shift) & (DIGITS - 1);
    }
}
