package dev.boltmem.cache;

import java.util.List;

/** What a lookup found, pinned until it is closed. {@code first} is the place of the first entry among the keys. */
record Hit(int first, List<Entry> entries, List<String> sources, MemoryTier memory) implements AutoCloseable {
    /** Call it once. */
    @Override
    public void close() {
        memory.unpinAll(entries);
    }
}
