package dev.boltmem.client;

import java.nio.ByteBuffer;

/** One entry of a {@link CacheHit}. Its bytes can be had until the hit is closed, whatever becomes of the broker. */
public final class CacheEntry {
    private final EntryMemory memory;
    private final int index;
    private final byte[] key;
    private final int size;
    private final String source;

    CacheEntry(EntryMemory memory, int index, byte[] key, int size, String source) {
        this.memory = memory;
        this.index = index;
        this.key = key;
        this.size = size;
        this.source = source;
    }

    public byte[] key() {
        return key.clone();
    }

    /** In bytes. */
    public int size() {
        return size;
    }

    /** Where the broker found it: "memory", "disk" or a peer's name. */
    public String source() {
        return source;
    }

    /**
     * Read-only and little-endian, and on the broker's machine not a copy. As with {@link Region#window(long, int)}, it
     * stays valid for as long as it is reachable, and keeps the whole hit pinned meanwhile.
     */
    public ByteBuffer window() {
        return memory.window(index, size, true);
    }

    /** A copy. */
    public byte[] read() {
        byte[] bytes = new byte[size];
        readTo(ByteBuffer.wrap(bytes));
        return bytes;
    }

    /** Copies the whole entry to the buffer's position, and moves that on. */
    public void readTo(ByteBuffer target) {
        if (target.remaining() < size) {
            throw ApiException.invalid(
                    "The entry has " + size + " bytes, and the buffer room for " + target.remaining() + ".");
        }
        memory.use(index, size, target::put);
    }

    @Override
    public String toString() {
        return "CacheEntry of " + size + " bytes from " + source;
    }
}
