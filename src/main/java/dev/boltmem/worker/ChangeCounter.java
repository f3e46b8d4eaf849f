package dev.boltmem.worker;

import dev.boltmem.memory.Slab;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Counts seals, failures and signals in a page that workers map. While the count stands, what a worker last heard of
 * those is still true, so it can hand out a view without asking.
 */
public final class ChangeCounter implements AutoCloseable {
    private static final VarHandle COUNT = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

    private final SharedMemory page;
    private final ByteBuffer bytes;
    private long count;
    private boolean closed;

    public ChangeCounter() throws IOException {
        page = SharedMemory.create(Slab.PAGE_BYTES);
        bytes = RawMemory.view(page.address(), Long.BYTES);
    }

    /** Call it after the change, or a worker could pair the new count with the old state. */
    public synchronized void increment() {
        if (!closed) {
            COUNT.setVolatile(bytes, 0, ++count);
        }
    }

    Descriptor descriptor() {
        return page.descriptor();
    }

    @Override
    public synchronized void close() {
        closed = true;
        page.close();
    }
}
