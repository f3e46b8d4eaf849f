package dev.boltmem.transfer.schedule;

import dev.boltmem.link.Link;
import dev.boltmem.transfer.protocol.OffsetOrder;
import dev.boltmem.transfer.protocol.Segments;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Cuts what is left of a transfer into the pieces of its next batch. */
public final class BatchSplitter {
    /** Triples that are still to be fetched, from a segment and a number of bytes into it. */
    private static final class Remainder {
        final long[] triples;
        int @Nullable [] order;
        int taken;
        long bytesTaken;

        Remainder(long[] triples) {
            this.triples = triples;
        }

        int left() {
            return triples.length / 3 - taken;
        }

        int nextTriple() {
            return 3 * (order == null ? taken : order[taken]);
        }
    }

    private final Deque<Remainder> remainders = new ArrayDeque<>();

    private boolean begun;

    public BatchSplitter(Segments segments) {
        remainders.add(new Remainder(segments.triples()));
    }

    /** Takes the segments in the order of their sources, unless some have been taken already. */
    void preferSourceOrder() {
        if (!begun && remainders.getFirst().left() > 1) {
            remainders.getFirst().order = OffsetOrder.of(remainders.getFirst().triples, 0);
        }
    }

    public boolean isExhausted() {
        return remainders.isEmpty();
    }

    public long[] next(Link.BatchLimit batchLimit) {
        begun = true;
        Remainder from = remainders.getFirst();
        long[] pieces = new long[3 * Math.min(batchLimit.pieces(), from.left())];
        int end = 0;
        for (long room = batchLimit.bytes(); room > 0 && end < pieces.length; ) {
            int at = from.nextTriple();
            long left = from.triples[at + 2] - from.bytesTaken;
            long length = Math.min(left, room);
            pieces[end++] = from.triples[at] + from.bytesTaken;
            pieces[end++] = from.triples[at + 1] + from.bytesTaken;
            pieces[end++] = length;
            room -= length;
            from.bytesTaken = length == left ? 0 : from.bytesTaken + length;
            from.taken += length == left ? 1 : 0;
        }
        if (from.left() == 0) {
            remainders.removeFirst();
        }
        return end == pieces.length ? pieces : Arrays.copyOf(pieces, end);
    }

    /** Takes back a failed batch's pieces, to be cut again for whichever link asks next. */
    public void putBack(long[] pieces) {
        remainders.addFirst(new Remainder(pieces));
    }
}
