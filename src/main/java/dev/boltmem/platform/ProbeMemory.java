package dev.boltmem.platform;

import java.io.IOException;

/** Private memory of the kinds that doctor offers to a verbs library. It is never freed: only a probe may use this. */
public final class ProbeMemory {
    static {
        Shim.bind(ProbeMemory.class);
    }

    private ProbeMemory() {}

    public static long malloc(long size) throws IOException {
        return Shim.check(bm_probe_heap(size, 0), "malloc");
    }

    public static long aligned(long size, long alignment) throws IOException {
        return Shim.check(bm_probe_heap(size, alignment), "posix_memalign");
    }

    public static long anonymous(long size) throws IOException {
        return Shim.check(bm_probe_anonymous(size), "mmap");
    }

    private static native long bm_probe_heap(long size, long alignment);

    private static native long bm_probe_anonymous(long size);
}
