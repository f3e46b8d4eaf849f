package dev.boltmem.platform;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** A running CRC32C over memory given by address. Not thread-safe. */
public final class Checksum {
    private static final int WINDOW_BYTES = 1 << 30;

    private final CRC32C crc = new CRC32C();
    // The JDK's fast CRC takes a buffer. One over a whole aligned GiB, mapped or not, is seldom replaced.
    private ByteBuffer window = ByteBuffer.allocate(0);
    private long windowAddress = -1;

    public void reset() {
        crc.reset();
    }

    public void add(long address, long size) {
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
            crc.update(window.clear().position(position).limit(position + count));
            at += count;
        }
    }

    public int value() {
        return (int) crc.getValue();
    }
}
