package dev.boltmem.platform;

import dev.boltmem.platform.VerbsDevice.MemoryRegion;
import java.io.IOException;

/**
 * An open device and one protection domain, for a probe. Unlike a {@link VerbsDevice} it can be given back, because
 * doctor is run again and again, and a Mac may leak each domain until reboot. Load the library first.
 */
public final class ProbeDomain {
    static {
        Shim.bind(ProbeDomain.class);
    }

    private final long context;
    private final long domain;

    public ProbeDomain(String device) throws IOException {
        context = Shim.check(bm_verbs_open(device), "ibv_open_device");
        domain = Shim.check(bm_verbs_alloc_pd(context), "ibv_alloc_pd");
    }

    public static boolean libraryExports(String symbol) {
        return bm_probe_exports(symbol) != 0;
    }

    public MemoryRegion register(long address, long length, int access) throws NativeException {
        long[] keys = new long[2];
        long handle = Shim.check(bm_verbs_register(domain, address, length, access, keys), "ibv_reg_mr");
        return new MemoryRegion(handle, address, length, keys[0], keys[1]);
    }

    public void deregister(MemoryRegion region) throws NativeException {
        Shim.check(bm_verbs_deregister(region.handle()), "ibv_dereg_mr");
    }

    /** Offers the memory's descriptor as a dma-buf, and returns if it was taken for one. */
    public void tryAsDmabuf(SharedMemory memory, int access) throws IOException {
        long handle = bm_probe_register_dmabuf(domain, memory.descriptor().acquire(), memory.size(), access);
        memory.descriptor().release();
        Shim.check(bm_verbs_deregister(Shim.check(handle, "ibv_reg_dmabuf_mr")), "ibv_dereg_mr");
    }

    public QueuePair createReliableQueuePair(int depth) throws IOException {
        return new QueuePair(context, domain, true, depth);
    }

    /** Fails without trying if the port has gone down, when teardown can hang unkillably. */
    public void release() throws NativeException {
        Shim.check(bm_probe_release(context, domain), "freeing the protection domain");
    }

    private static native long bm_verbs_open(String name);

    private static native long bm_verbs_alloc_pd(long context);

    private static native long bm_verbs_register(long pd, long address, long size, int access, long[] keys);

    private static native int bm_verbs_deregister(long mr);

    private static native int bm_probe_exports(String symbol);

    private static native long bm_probe_register_dmabuf(long pd, int fd, long size, int access);

    private static native int bm_probe_release(long context, long pd);
}
