package dev.boltmem.platform;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** A list of memory ranges for one vectored read or write, which is used up from its front. */
public final class IoVector {
    /** IOV_MAX on both Linux and macOS. */
    public static final int CAPACITY = 1024;

    private static final int ENTRY_BYTES = 16;

    private final ByteBuffer entries;
    private final long entriesAddress;
    private int first;
    private int end;

    public IoVector(int capacity) {
        entries = ByteBuffer.allocateDirect(capacity * ENTRY_BYTES).order(ByteOrder.nativeOrder());
        entriesAddress = RawMemory.addressOf(entries);
    }

    public void clear() {
        first = 0;
        end = 0;
    }

    public void add(long address, long size) {
        entries.putLong(end * ENTRY_BYTES, address).putLong(end * ENTRY_BYTES + 8, size);
        end++;
    }

    public boolean isEmpty() {
        return first == end;
    }

    /** Drops bytes from the front, after adding them to the checksum if there is one. */
    public void consume(long bytes, @Nullable Checksum checksum) {
        for (long left = bytes; left > 0; ) {
            int entry = first * ENTRY_BYTES;
            long address = entries.getLong(entry);
            long size = entries.getLong(entry + 8);
            long taken = Math.min(size, left);
            if (checksum != null) {
                checksum.add(address, taken);
            }
            if (taken == size) {
                first++;
            } else {
                entries.putLong(entry, address + taken).putLong(entry + 8, size - taken);
            }
            left -= taken;
        }
    }

    long address() {
        return entriesAddress + (long) first * ENTRY_BYTES;
    }

    int count() {
        return end - first;
    }
}
