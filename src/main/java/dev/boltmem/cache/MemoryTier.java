package dev.boltmem.cache;

import static java.util.Objects.requireNonNull;

import dev.boltmem.cache.CacheMetrics.Eviction;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.RawMemory;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The entries in memory: their index, their pins, and their places in the slabs that {@link CacheMemory} provides. No
 * call waits for anything but this object's monitor.
 */
final class MemoryTier {
    private final Index<Entry> index = new Index<>();
    private final Map<Slab, CacheSlab> slabs = new LinkedHashMap<>();
    private final CacheMetrics metrics;
    private @Nullable EntryRecorder recorder;

    MemoryTier(CacheMetrics metrics) {
        this.metrics = metrics;
    }

    synchronized void recordWith(EntryRecorder recorder) {
        this.recorder = recorder;
    }

    /** Processes from before the restart may be reading or writing any part, so nothing moves until the result is run. */
    synchronized Runnable adopt(Slab slab, List<SavedEntry> saved) {
        CacheSlab adopted = new CacheSlab(slab);
        slabs.put(slab, adopted);
        for (SavedEntry each : saved) {
            EntryInfo info = each.info();
            Entry entry = new Entry(info, new Range(slab, each.offset(), lengthOf(info)));
            entry.loaded.complete(LocalCache.MEMORY);
            adopted.add(entry);
            index.changePins(entry, 1);
            index.add(entry, 0);
        }
        return () -> open(adopted);
    }

    private synchronized void open(CacheSlab adopted) {
        adopted.open();
        unpinAll(adopted.entries());
    }

    /** For a pinned entry whose bytes have come into place. */
    synchronized void record(Entry entry) {
        if (recorder != null && index.contains(entry)) {
            recorder.save(SavedEntry.of(entry));
        }
    }

    private void unrecord(Entry entry) {
        if (recorder != null) {
            recorder.remove(entry.key().text());
        }
    }

    /** It may still be loading. */
    synchronized @Nullable Entry pin(@Nullable Key key) {
        Entry entry = index.get(key);
        if (entry != null) {
            index.changePins(entry, 1);
        }
        return entry;
    }

    synchronized void pinAgain(Entry pinned) {
        index.changePins(pinned, 1);
    }

    /** Has null for each key that is not here. */
    synchronized @Nullable Entry[] pinAll(List<Key> keys) {
        @Nullable Entry[] entries = new Entry[keys.size()];
        for (int i = 0; i < entries.length; i++) {
            entries[i] = pin(keys.get(i));
        }
        return entries;
    }

    synchronized void unpin(@Nullable Entry entry) {
        if (entry != null) {
            index.changePins(entry, -1);
            freeIfUnused(entry);
        }
    }

    synchronized void unpinAll(Collection<Entry> entries) {
        entries.forEach(this::unpin);
    }

    /** Null unless its bytes are in place. */
    synchronized @Nullable Entry peek(@Nullable Key key) {
        Entry entry = index.get(key);
        return entry != null && entry.isReady() ? entry : null;
    }

    /** Lists a pinned entry, unless its key is taken. Either way, returns the one that is listed, with a further pin. */
    synchronized Entry addOrPin(Entry entry, int uses) {
        if (index.get(entry.key()) == null) {
            index.add(entry, uses);
        }
        return requireNonNull(pin(entry.key()));
    }

    synchronized void countUse(Entry entry) {
        if (index.contains(entry)) {
            index.countUse(entry);
        }
    }

    synchronized void markCopiedByPeer(Entry entry) {
        if (index.contains(entry)) {
            index.markCopiedByPeer(entry);
        }
    }

    /** For a pinned entry whose load has failed. */
    synchronized void abandon(Entry entry, Problem why) {
        if (index.contains(entry)) {
            index.forget(entry);
        }
        entry.loaded.completeExceptionally(why);
    }

    /** Those that are pinned keep their bytes until they are not. */
    synchronized int removeIf(Predicate<EntryInfo> unwanted) {
        List<Entry> removed =
                index.all().stream().filter(entry -> unwanted.test(entry.info)).toList();
        for (Entry entry : removed) {
            index.forget(entry);
            unrecord(entry);
            freeIfUnused(entry);
        }
        return removed.size();
    }

    /** Finds a place without evicting. The entry is pinned, and not yet listed. */
    synchronized @Nullable Entry place(EntryInfo info) {
        if (index.size() >= Limits.CACHE_ENTRIES && !evictNext(Eviction.FULL)) {
            return null;
        }
        Range range = take(lengthOf(info), null);
        if (range == null) {
            return null;
        }
        Entry entry = new Entry(info, range);
        slabOf(entry).add(entry);
        index.changePins(entry, 1);
        return entry;
    }

    /**
     * Evicts until the entry fits. It gives up once emptying a slab would cost no more, provided that the free bytes
     * and {@code newSlabBytes} would then be enough.
     */
    synchronized @Nullable Entry placeByEvicting(EntryInfo info, long newSlabBytes) {
        long length = lengthOf(info);
        long largestSlab = slabs.keySet().stream().mapToLong(Slab::size).max().orElse(0);
        long enough = Math.max(length - newSlabBytes, largestSlab >= length ? freeBytes() + largestSlab : 0);
        Entry entry = place(info);
        while (entry == null && freeBytes() < enough && evictNext(Eviction.FULL)) {
            entry = place(info);
        }
        return entry;
    }

    synchronized void addSlab(Slab slab) {
        CacheSlab added = new CacheSlab(slab);
        added.open();
        slabs.put(slab, added);
    }

    /**
     * Empties the slab that has least in it and no pin, and removes it. Its entries move to other slabs, so eviction
     * keeps its order. One for which no room can be made is evicted, unless the reason is only that the cache is full.
     */
    synchronized @Nullable Slab removeSlab(Eviction reason) {
        CacheSlab emptiest = slabs.values().stream()
                .filter(slab -> !slab.isPinned())
                .min(Comparator.comparingLong(CacheSlab::usedBytes))
                .orElse(null);
        if (emptiest == null) {
            return null;
        }
        // Evicting first saves moving entries that are about to go.
        boolean evicted = true;
        while (evicted && freeBytes() < emptiest.slab.size()) {
            evicted = evictNext(reason);
        }
        for (Entry entry : emptiest.entries()) {
            if (!moveOut(entry, reason)) {
                if (reason == Eviction.FULL) {
                    return null;
                }
                evict(entry, reason);
            }
        }
        slabs.remove(emptiest.slab);
        return emptiest.slab;
    }

    synchronized List<Slab> removeEmptySlabs() {
        List<Slab> empty = new ArrayList<>();
        slabs.values().removeIf(slab -> slab.usedBytes() == 0 && empty.add(slab.slab));
        return empty;
    }

    private boolean moveOut(Entry entry, Eviction reason) {
        while (index.contains(entry)) {
            Range to = take(entry.range.length(), entry.range.slab());
            if (to != null) {
                RawMemory.move(to.address(), entry.range.address(), entry.info.size());
                slabOf(entry).remove(entry);
                entry.range = to;
                slabOf(entry).add(entry);
                record(entry);
                return true;
            }
            if (!evictNext(reason)) {
                return false;
            }
        }
        return true;
    }

    private @Nullable Range take(long length, @Nullable Slab except) {
        for (CacheSlab each : slabs.values()) {
            Range range = each.slab.equals(except) ? null : each.take(length);
            if (range != null) {
                return range;
            }
        }
        return null;
    }

    private boolean evictNext(Eviction reason) {
        Entry next = index.nextToEvict();
        if (next != null) {
            evict(next, reason);
        }
        return next != null;
    }

    private void evict(Entry entry, Eviction reason) {
        index.remove(entry);
        unrecord(entry);
        freeIfUnused(entry);
        metrics.evictions.count(reason);
    }

    private void freeIfUnused(Entry entry) {
        if (!entry.isPinned() && !index.contains(entry)) {
            slabOf(entry).remove(entry);
        }
    }

    private CacheSlab slabOf(Entry entry) {
        return requireNonNull(slabs.get(entry.range.slab()));
    }

    static long lengthOf(EntryInfo info) {
        return Sizes.roundUp(info.size(), Slab.PAGE_BYTES);
    }

    synchronized long freeBytes() {
        return slabs.values().stream().mapToLong(CacheSlab::freeBytes).sum();
    }

    synchronized long slabBytes() {
        return slabs.keySet().stream().mapToLong(Slab::size).sum();
    }

    synchronized long unpinnedSlabBytes() {
        return slabs.values().stream()
                .filter(slab -> !slab.isPinned())
                .mapToLong(slab -> slab.slab.size())
                .sum();
    }

    synchronized int size() {
        return index.size();
    }

    synchronized long bytes() {
        return index.bytes();
    }

    synchronized List<EntryInfo> list() {
        return index.all().stream().map(entry -> entry.info).toList();
    }
}
