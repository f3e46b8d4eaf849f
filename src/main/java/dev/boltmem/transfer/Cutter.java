package dev.boltmem.transfer;

import dev.boltmem.peer.Link;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;

/** Cuts what is left of a transfer into the pieces of its next batch. */
final class Cutter {
    /** Triples that are still to be fetched, from a segment and a number of bytes into it. */
    private static final class Remainder {
        final long[] triples;
        int at;
        long bytesTaken;

        Remainder(long[] triples) {
            this.triples = triples;
        }
    }

    private final Deque<Remainder> remainders = new ArrayDeque<>();

    Cutter(Segments segments) {
        remainders.add(new Remainder(segments.triples()));
    }

    boolean isExhausted() {
        return remainders.isEmpty();
    }

    long[] next(Link.Appetite appetite) {
        Remainder from = remainders.getFirst();
        long[] pieces = new long[3 * Math.min(appetite.pieces(), (from.triples.length - from.at) / 3)];
        int end = 0;
        for (long room = appetite.bytes(); room > 0 && end < pieces.length; ) {
            long left = from.triples[from.at + 2] - from.bytesTaken;
            long length = Math.min(left, room);
            pieces[end++] = from.triples[from.at] + from.bytesTaken;
            pieces[end++] = from.triples[from.at + 1] + from.bytesTaken;
            pieces[end++] = length;
            room -= length;
            from.bytesTaken = length == left ? 0 : from.bytesTaken + length;
            from.at += length == left ? 3 : 0;
        }
        if (from.at == from.triples.length) {
            remainders.removeFirst();
        }
        return end == pieces.length ? pieces : Arrays.copyOf(pieces, end);
    }

    /** Takes back a failed batch's pieces, to be cut again for whichever link asks next. */
    void putBack(long[] pieces) {
        remainders.addFirst(new Remainder(pieces));
    }
}
