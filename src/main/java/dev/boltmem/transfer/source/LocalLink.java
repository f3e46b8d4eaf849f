package dev.boltmem.transfer.source;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Link;
import dev.boltmem.link.Sources;
import dev.boltmem.link.Transport;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Range;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.region.Hold;
import dev.boltmem.transfer.protocol.Segments;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;

/** Copies between regions of this node. */
public final class LocalLink implements Link, AutoCloseable {
    private static final int THREADS = Math.min(4, Runtime.getRuntime().availableProcessors());
    private static final long STEP_BYTES = 16 * Sizes.MIB;
    private static final BatchLimit BATCH_LIMIT = new BatchLimit(STEP_BYTES, 4096);

    private final Sources sources;
    private final Allocator allocator;
    private final ExecutorService copiers = Threads.pool("copy", THREADS, THREADS + 1);

    public LocalLink(Sources sources, Allocator allocator) {
        this.sources = sources;
        this.allocator = allocator;
    }

    @Override
    public Transport transport() {
        return Transport.LOCAL;
    }

    @Override
    public boolean isUp() {
        return true;
    }

    @Override
    public int window() {
        return THREADS;
    }

    @Override
    public BatchLimit batchLimit(long transferBytes) {
        return BATCH_LIMIT;
    }

    @Override
    public View view() {
        return new View(Transport.LOCAL, "up", null, null, null, null, null, null, null);
    }

    @Override
    public void fetch(Batch batch) {
        try {
            copiers.execute(() -> {
                try {
                    copy(batch);
                } catch (RuntimeException failure) {
                    batch.fail(Problem.from(failure));
                    return;
                }
                batch.succeed();
            });
        } catch (RejectedExecutionException closed) {
            batch.fail(Problem.of(Code.SHUTTING_DOWN, "The broker is shutting down."));
        }
    }

    private void copy(Batch batch) {
        try (Hold source = sources.pin(batch.lease())) {
            if (batch.count() > 1
                    && source.region().equals(batch.destination().region())
                    && new Segments(batch.pieces()).readsWhatItWrites()) {
                copyThroughScratch(batch, source);
                return;
            }
            for (int i = 0; i < batch.count(); i++) {
                long from = source.address(batch.sourceOffset(i), batch.length(i));
                move(batch, batch.destinationAddress(i), from, batch.length(i));
            }
        }
    }

    /** Every segment must read the region as it was before any was written. */
    private void copyThroughScratch(Batch batch, Hold source) {
        Range scratch = allocator.allocate(batch.bytes(), false);
        try {
            long at = scratch.address();
            for (int i = 0; i < batch.count(); at += batch.length(i++)) {
                move(batch, at, source.address(batch.sourceOffset(i), batch.length(i)), batch.length(i));
            }
            at = scratch.address();
            for (int i = 0; i < batch.count(); at += batch.length(i++)) {
                move(batch, batch.destinationAddress(i), at, batch.length(i));
            }
        } finally {
            allocator.free(scratch);
        }
    }

    /** In steps, so that it can show progress and stop; from the end when it overlaps forwards. */
    private static void move(Batch batch, long to, long from, long length) {
        boolean backwards = to > from && to < from + length;
        for (long done = 0; done < length; done += STEP_BYTES) {
            if (batch.unwanted().isDone()) {
                throw Problem.of(Code.TRANSFER_CANCELLED, "The copy was stopped.");
            }
            long step = Math.min(STEP_BYTES, length - done);
            long offset = backwards ? length - done - step : done;
            RawMemory.move(to + offset, from + offset, step);
            batch.progressed();
        }
    }

    @Override
    public void close() {
        copiers.shutdown();
    }
}
