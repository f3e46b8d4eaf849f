package dev.boltmem.client;

import java.util.Iterator;
import java.util.List;

/** What a lookup found, which may be nothing. Closing it unpins the entries, unless windows on them are reachable. */
public final class CacheHit implements Iterable<CacheEntry>, AutoCloseable {
    private final EntryMemory memory;
    private final int first;
    private final List<CacheEntry> entries;

    /** {@code first} is the index of the first entry's key among those of the lookup. */
    CacheHit(EntryMemory memory, int first, List<CacheEntry> entries) {
        this.memory = memory;
        this.first = first;
        this.entries = List.copyOf(entries);
    }

    static CacheHit miss() {
        return new CacheHit(new EntryMemory(List.of()), 0, List.of());
    }

    /** In the order of their keys. */
    public List<CacheEntry> entries() {
        return entries;
    }

    /** How many of the lookup's keys it covers. A snapshot covers its own and all before it. */
    public int chunks() {
        return entries.isEmpty() ? 0 : first + entries.size();
    }

    @Override
    public Iterator<CacheEntry> iterator() {
        return entries.iterator();
    }

    @Override
    public void close() {
        memory.close();
    }

    @Override
    public String toString() {
        return "CacheHit of " + chunks() + " chunks";
    }
}
