package dev.boltmem.platform;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.ObjIntConsumer;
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

    /** Copies as much as fits into the front, which it leaves in the vector. Returns how much that was. */
    int copyFrom(ByteBuffer source) {
        return copy(source, (memory, length) -> memory.put(0, source, source.position(), length));
    }

    /** As {@link #copyFrom}, the other way. */
    int copyTo(ByteBuffer target) {
        return copy(target, (memory, length) -> target.put(target.position(), memory, 0, length));
    }

    private int copy(ByteBuffer other, ObjIntConsumer<ByteBuffer> copier) {
        int start = other.position();
        for (int entry = first * ENTRY_BYTES; entry < end * ENTRY_BYTES && other.hasRemaining(); entry += ENTRY_BYTES) {
            int length = (int) Math.min(entries.getLong(entry + 8), other.remaining());
            copier.accept(RawMemory.view(entries.getLong(entry), length), length);
            other.position(other.position() + length);
        }
        return other.position() - start;
    }

    long address() {
        return entriesAddress + (long) first * ENTRY_BYTES;
    }

    int count() {
        return end - first;
    }
}
