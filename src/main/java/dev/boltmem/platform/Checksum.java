package dev.boltmem.platform;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** A running CRC32C over memory given by address, in the fastest way that this processor has. Not thread-safe. */
public final class Checksum {
    private static final int WINDOW_BYTES = 1 << 30;

    static {
        Shim.bind(Checksum.class);
    }

    /** Whether the shim computes it, with PMULL. If not, the JDK does. */
    public static final boolean USES_PMULL = bm_crc32c_available() != 0;

    private final CRC32C jdk = new CRC32C();
    private int fromShim;
    // The JDK's fast CRC takes a buffer. One over a whole aligned GiB, mapped or not, is seldom replaced.
    private ByteBuffer window = ByteBuffer.allocate(0);
    private long windowAddress = -1;

    public void reset() {
        jdk.reset();
        fromShim = 0;
    }

    public void add(long address, long size) {
        if (USES_PMULL) {
            fromShim = bm_crc32c(fromShim, address, size);
        } else {
            addWithJdk(address, size);
        }
    }

    private void addWithJdk(long address, long size) {
        long end = address + size;
        for (long at = address; at < end; ) {
            long base = at & -(long) WINDOW_BYTES;
            int count = (int) (Math.min(end, base + WINDOW_BYTES) - at);
            // A buffer cannot start at address 0, so the lowest window starts one page later.
            long start = Math.max(base, 4096);
            if (start != windowAddress) {
                window = RawMemory.view(start, WINDOW_BYTES);
                windowAddress = start;
            }
            int position = (int) (at - start);
            jdk.update(window.clear().position(position).limit(position + count));
            at += count;
        }
    }

    public int value() {
        return USES_PMULL ? fromShim : (int) jdk.getValue();
    }

    private static native int bm_crc32c_available();

    private static native int bm_crc32c(int crc, long address, long size);
}
