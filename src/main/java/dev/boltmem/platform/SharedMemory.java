package dev.boltmem.platform;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;

/** A mapped shared-memory object that other processes can map through its descriptor. */
public final class SharedMemory implements AutoCloseable {
    /** Apple's RDMA misplaces data in an MR that crosses a multiple of this, so every mapping starts at one. */
    public static final long ALIGNMENT = 1L << 32;

    static {
        Shim.bind(SharedMemory.class);
    }

    private final Descriptor descriptor;
    private final long address;
    private final long size;
    private final AtomicBoolean closed = new AtomicBoolean();

    private SharedMemory(Descriptor descriptor, long address, long size) {
        this.descriptor = descriptor;
        this.address = address;
        this.size = size;
    }

    /** The size must be a multiple of 16 KiB. The memory starts as zeros. */
    public static SharedMemory create(long size) throws IOException {
        return map(new Descriptor(Shim.check(bm_shared_create(size), "creating shared memory")), size, true);
    }

    /** Takes over the descriptor, also when it fails. */
    public static SharedMemory attach(Descriptor descriptor, long size) throws IOException {
        return map(descriptor, size, false);
    }

    private static SharedMemory map(Descriptor descriptor, long size, boolean populate) throws IOException {
        long address = bm_shared_map(descriptor.acquire(), size, ALIGNMENT, populate ? 1 : 0);
        descriptor.release();
        if (address < 0) {
            descriptor.close();
            throw Shim.failure(address, "mapping shared memory");
        }
        return new SharedMemory(descriptor, address, size);
    }

    public Descriptor descriptor() {
        return descriptor;
    }

    public long address() {
        return address;
    }

    public long size() {
        return size;
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            bm_unmap(address, size);
            descriptor.close();
        }
    }

    private static native int bm_shared_create(long size);

    private static native long bm_shared_map(int fd, long size, long alignment, int populate);

    private static native int bm_unmap(long address, long size);
}
