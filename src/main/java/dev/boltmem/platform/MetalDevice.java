package dev.boltmem.platform;

import java.io.IOException;
import java.util.Objects;

/** The machine's GPU, through Metal. Not thread-safe. Close its buffers first. */
public final class MetalDevice implements AutoCloseable {
    static {
        Shim.bind(MetalDevice.class);
    }

    private long handle;

    private MetalDevice(long handle) {
        this.handle = handle;
    }

    /** {@code frameworkRoot} goes before the path of each system library, and is empty in production. */
    public static MetalDevice open(String frameworkRoot) throws IOException {
        return new MetalDevice(Refusal.check(why -> bm_metal_open(frameworkRoot, why)));
    }

    public String name() {
        return bm_metal_name(handle());
    }

    public long maxBufferLength() {
        return bm_metal_longest_buffer(handle());
    }

    /** Makes a buffer of whole pages without copying them. Close it before they are unmapped. */
    public Buffer wrap(long address, long size) throws IOException {
        long[] contents = new long[1];
        long buffer = Refusal.check(why -> bm_metal_buffer(handle(), address, size, contents, why));
        return new Buffer(buffer, contents[0], size);
    }

    /** Makes a buffer of Metal's own memory. */
    public Buffer allocate(long size) throws IOException {
        return wrap(0, size);
    }

    @Override
    public void close() {
        if (handle != 0) {
            bm_metal_close(handle);
            handle = 0;
        }
    }

    private long handle() {
        if (handle == 0) {
            throw new IllegalStateException("the Metal device is closed");
        }
        return handle;
    }

    /** An MTLBuffer in shared storage. */
    public final class Buffer implements AutoCloseable {
        private final long contents;
        private final long size;
        private long buffer;

        private Buffer(long buffer, long contents, long size) {
            this.buffer = buffer;
            this.contents = contents;
            this.size = size;
        }

        /** The address at which the CPU sees the buffer. */
        public long contents() {
            return contents;
        }

        /** Has the GPU copy bytes to another buffer, and waits for it. Offsets and count are multiples of 4. */
        public void blit(long offset, Buffer to, long toOffset, long bytes, int timeoutMs) throws IOException {
            Objects.checkFromIndexSize(offset, bytes, /* length= */ size);
            Objects.checkFromIndexSize(toOffset, bytes, /* length= */ to.size);
            Refusal.check(why -> bm_metal_blit(handle(), buffer, offset, to.buffer, toOffset, bytes, timeoutMs, why));
        }

        @Override
        public void close() {
            if (buffer != 0) {
                bm_metal_release(handle(), buffer);
                buffer = 0;
            }
        }
    }

    private static native long bm_metal_open(String root, byte[] why);

    private static native String bm_metal_name(long metal);

    private static native long bm_metal_longest_buffer(long metal);

    private static native long bm_metal_buffer(long metal, long address, long size, long[] contents, byte[] why);

    private static native int bm_metal_blit(
            long metal, long from, long fromOffset, long to, long toOffset, long size, int timeoutMs, byte[] why);

    private static native void bm_metal_release(long metal, long buffer);

    private static native void bm_metal_close(long metal);
}
