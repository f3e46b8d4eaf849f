package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.session.Hold;
import dev.boltmem.client.internal.session.Windows;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The bytes of a hit's entries or of a reservation: in shared memory under one hold, or else on the heap. */
final class EntryMemory {
    private final @Nullable Hold hold;
    private final List<ByteBuffer> heap;
    private final Cleaner.@Nullable Cleanable release;
    private volatile boolean closed;

    EntryMemory(Hold hold) {
        this.hold = hold;
        this.heap = List.of();
        this.release = Background.onceUnreachable(this, hold::close);
    }

    EntryMemory(List<ByteBuffer> heap) {
        this.hold = null;
        this.heap = heap;
        this.release = null;
    }

    /** The buffer keeps the hold for as long as it is reachable. */
    ByteBuffer window(int index, int size, boolean readOnly) {
        return whileHeld(() -> hold == null ? onHeap(index, readOnly) : Windows.open(hold, index, 0, size, readOnly));
    }

    /** The work must not keep the buffer. */
    <T> T use(int index, int size, Function<ByteBuffer, T> work) {
        return whileHeld(() -> work.apply(hold == null ? onHeap(index, false) : hold.bytes(index, 0, size)));
    }

    private ByteBuffer onHeap(int index, boolean readOnly) {
        ByteBuffer bytes = heap.get(index);
        return (readOnly ? bytes.asReadOnlyBuffer() : bytes.duplicate()).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** A close on another thread cannot pull the pages away meanwhile. */
    private <T> T whileHeld(Supplier<T> work) {
        if (closed || (hold != null && !hold.users.tryAdd())) {
            throw new ClosedException("The hit is closed. Read its entries, or take their windows, before that.");
        }
        try {
            return work.get();
        } finally {
            if (hold != null) {
                hold.users.remove();
            }
            Reference.reachabilityFence(this);
        }
    }

    void close() {
        closed = true;
        if (release != null) {
            release.clean();
        }
    }
}
