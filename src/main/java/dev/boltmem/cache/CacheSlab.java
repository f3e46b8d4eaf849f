package dev.boltmem.cache;

import dev.boltmem.memory.FreeRanges;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Slab;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A slab that holds only entries, so that the cache can give it back whole. Not thread-safe. */
final class CacheSlab {
    final Slab slab;
    private final FreeRanges free = new FreeRanges();
    private final Set<Entry> entries = new LinkedHashSet<>();
    private long freeBytes;
    private boolean open;

    /** Until {@link #open}, it counts as full and pinned. */
    CacheSlab(Slab slab) {
        this.slab = slab;
    }

    void open() {
        open = true;
        Range.gapsBetween(slab, entries.stream().map(entry -> entry.range).toList())
                .forEach(this::give);
    }

    /** Follow it with {@link #add}. */
    @Nullable
    Range take(long length) {
        Range range = free.take(length);
        freeBytes -= range == null ? 0 : length;
        return range;
    }

    void add(Entry entry) {
        entries.add(entry);
    }

    void remove(Entry entry) {
        entries.remove(entry);
        give(entry.range);
    }

    private void give(Range range) {
        free.give(range);
        freeBytes += range.length();
    }

    List<Entry> entries() {
        return List.copyOf(entries);
    }

    long freeBytes() {
        return freeBytes;
    }

    long usedBytes() {
        return slab.size() - freeBytes;
    }

    boolean isPinned() {
        return !open || entries.stream().anyMatch(Entry::isPinned);
    }
}
