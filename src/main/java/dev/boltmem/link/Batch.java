package dev.boltmem.link;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.region.Hold;
import java.util.concurrent.CompletableFuture;

/** A part of one transfer, which one link fetches and checks as a unit. */
public final class Batch {
    private final long lease;
    private final Hold destination;
    private final long[] pieces;
    private final Runnable onProgress;
    private final CompletableFuture<Void> settled = new CompletableFuture<>();
    private final CompletableFuture<Void> unwanted = new CompletableFuture<>();

    /** Pieces are triples of source offset, destination offset and length. The hold outlasts the batch. */
    public Batch(long lease, Hold destination, long[] pieces, Runnable onProgress) {
        this.lease = lease;
        this.destination = destination;
        this.pieces = pieces;
        this.onProgress = onProgress;
    }

    /** Names the source region to the node that has it. */
    public long lease() {
        return lease;
    }

    public Hold destination() {
        return destination;
    }

    public long[] pieces() {
        return pieces;
    }

    public int count() {
        return pieces.length / 3;
    }

    public long sourceOffset(int piece) {
        return pieces[3 * piece];
    }

    public long destinationAddress(int piece) {
        return destination.address(pieces[3 * piece + 1], length(piece));
    }

    public long length(int piece) {
        return pieces[3 * piece + 2];
    }

    public long bytes() {
        long bytes = 0;
        for (int piece = 0; piece < count(); piece++) {
            bytes += length(piece);
        }
        return bytes;
    }

    /** Says that bytes are arriving, which holds off the transfer's timeout. */
    public void progressed() {
        onProgress.run();
    }

    public void succeed() {
        settled.complete(null);
    }

    /** With {@code link_failed} or {@code checksum_mismatch}, the batch may be tried again. */
    public void fail(Problem problem) {
        settled.completeExceptionally(problem);
    }

    public CompletableFuture<Void> settled() {
        return settled;
    }

    /** Completes when the transfer has given up. The link should then settle the batch as soon as it safely can. */
    public CompletableFuture<Void> unwanted() {
        return unwanted;
    }

    public static Problem checksumMismatch(String link) {
        return Problem.of(
                Code.CHECKSUM_MISMATCH,
                "Bytes that came over %s failed their CRC32C check. Either the link damaged them, or the source was"
                        + " written to while it was being sent.",
                link);
    }
}
