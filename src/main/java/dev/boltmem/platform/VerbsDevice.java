package dev.boltmem.platform;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An open verbs device, and its port 1. Only a child process may use this, and only from one thread: Apple's library
 * crashes and hangs. There is no close, which can hang for good once a link is lost; the process exits instead.
 */
public final class VerbsDevice {
    public static final int ACCESS_LOCAL_WRITE = 1;
    public static final int ACCESS_REMOTE_WRITE = 2;
    public static final int ACCESS_REMOTE_READ = 4;

    public record Capacity(long queuePairs, long queueDepth, long memoryRegions, long completions) {}

    /** {@code mtu} is the verbs enum: 1 for 256 bytes, up to 5 for 4096. */
    public record Port(boolean active, int mtu, int lid, int gidCount, boolean thunderbolt) {}

    /** Keys are unsigned. */
    public record MemoryRegion(long handle, long address, long length, long lkey, long rkey) {}

    private static final int PORT_ACTIVE = 4;
    private static final int LINK_LAYER_THUNDERBOLT = 100;

    static {
        Shim.bind(VerbsDevice.class);
    }

    private final long context;
    private long protectionDomain;

    private VerbsDevice(long context) {
        this.context = context;
    }

    public static String platformLibrary() {
        return Os.isMac() ? "librdma.dylib" : "libibverbs.so.1";
    }

    /** Must come before any other call. */
    public static void loadLibrary(String name) throws IOException {
        String refusal = bm_verbs_load(name);
        if (refusal != null) {
            throw new IOException(refusal);
        }
    }

    public static List<String> names() throws IOException {
        byte[] names = new byte[16 << 10];
        int size = Shim.check(bm_verbs_device_names(names, names.length), "ibv_get_device_list");
        return new String(names, 0, size, UTF_8).lines().toList();
    }

    public static VerbsDevice open(String name) throws IOException {
        return new VerbsDevice(Shim.check(bm_verbs_open(name), "ibv_open_device"));
    }

    public Capacity capacity() throws IOException {
        long[] out = new long[4];
        Shim.check(bm_verbs_query_device(context, out), "ibv_query_device");
        return new Capacity(out[0], out[1], out[2], out[3]);
    }

    public Port port() throws IOException {
        long[] out = new long[5];
        Shim.check(bm_verbs_query_port(context, out), "ibv_query_port");
        return new Port(
                out[0] == PORT_ACTIVE, (int) out[1], (int) out[2], (int) out[3], out[4] == LINK_LAYER_THUNDERBOLT);
    }

    /** Returns null for an empty slot. */
    public byte @Nullable [] gid(int index) {
        byte[] gid = new byte[16];
        return bm_verbs_query_gid(context, index, gid) < 0 || Arrays.equals(gid, new byte[16]) ? null : gid;
    }

    /** Allocates the device's one protection domain, which registering and queue pairs need. */
    public void allocateProtectionDomain() throws IOException {
        protectionDomain = Shim.check(bm_verbs_alloc_pd(context), "ibv_alloc_pd");
    }

    public MemoryRegion register(long address, long length, int access) throws NativeException {
        long[] keys = new long[2];
        long handle = Shim.check(bm_verbs_register(protectionDomain(), address, length, access, keys), "ibv_reg_mr");
        return new MemoryRegion(handle, address, length, keys[0], keys[1]);
    }

    public void deregister(MemoryRegion region) throws IOException {
        Shim.check(bm_verbs_deregister(region.handle()), "ibv_dereg_mr");
    }

    public QueuePair createQueuePair(boolean reliable, int depth) throws IOException {
        return new QueuePair(context, protectionDomain(), reliable, depth);
    }

    private long protectionDomain() {
        if (protectionDomain == 0) {
            throw new IllegalStateException("no protection domain has been allocated");
        }
        return protectionDomain;
    }

    private static native @Nullable String bm_verbs_load(String name);

    private static native int bm_verbs_device_names(byte[] names, int room);

    private static native long bm_verbs_open(String name);

    private static native int bm_verbs_query_device(long context, long[] out);

    private static native int bm_verbs_query_port(long context, long[] out);

    private static native int bm_verbs_query_gid(long context, int index, byte[] out);

    private static native long bm_verbs_alloc_pd(long context);

    private static native long bm_verbs_register(long pd, long address, long size, int access, long[] keys);

    private static native int bm_verbs_deregister(long mr);
}
