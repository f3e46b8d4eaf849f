package dev.boltmem.region;

import dev.boltmem.memory.Range;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A claim that keeps a region's bytes from reuse. It is the only way to their address. */
public final class Hold implements AutoCloseable {
    private final Region region;
    private final Holder holder;
    private final long sinceNanos;
    private final Consumer<Hold> onClose;
    private boolean writing;
    private @Nullable Runnable writesOver;
    private volatile boolean closed;

    Hold(Region region, Holder holder, long sinceNanos, Consumer<Hold> onClose) {
        this.region = region;
        this.holder = holder;
        this.sinceNanos = sinceNanos;
        this.onClose = onClose;
    }

    public Region region() {
        return region;
    }

    public Holder holder() {
        return holder;
    }

    long sinceNanos() {
        return sinceNanos;
    }

    /** The address of these bytes, which is good until this hold is closed. */
    public long address(long offset, long length) {
        return range().address() + region.checkBounds(offset, length);
    }

    public Range range() {
        if (closed) {
            throw new IllegalStateException("the hold on " + region.id() + " is closed");
        }
        return region.range();
    }

    /** Refuses a sealed, failed or deleted region. Until the write ends, the region cannot be sealed. */
    public synchronized void beginWrite() {
        if (!writing && !closed) {
            region.addWriter();
            writing = true;
            expectWrites();
        }
    }

    /** As {@link Region#expectWrites}, until this hold is closed. */
    public synchronized void expectWrites() {
        if (writesOver == null && !closed) {
            writesOver = region.expectWrites();
        }
    }

    public synchronized void endWrite() {
        if (writing) {
            writing = false;
            region.removeWriter();
        }
    }

    @Override
    public void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            endWrite();
            if (writesOver != null) {
                writesOver.run();
            }
            closed = true;
        }
        onClose.accept(this);
    }
}
