package dev.boltmem.cache;

import dev.boltmem.cache.CacheMetrics.Eviction;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Slab;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Borrows the cache's slabs from the allocator, and gives them back when regions or the machine need the memory. */
final class CacheMemory implements Allocator.Borrower, AutoCloseable {
    /** A full cache has about this many slabs. More would use up a port's MRs, and fewer would go back in large steps. */
    private static final int SLABS = 8;

    private static final long PAUSE_MS = 100;
    private static final int MAX_PAUSES = 20;
    private static final long CHECK_MS = 1000;

    private final MemoryTier tier;
    private final Allocator allocator;
    private final long limitBytes;
    private final LongSupplier machineSpare;
    private final AtomicBoolean createIsWaiting = new AtomicBoolean();
    private final Object growth = new Object();
    private final ExecutorService thread = Threads.pool("cache-shrink", 1, 1);
    private final Timers.Scheduled checks;
    private CompletableFuture<?> lastCheck = CompletableFuture.completedFuture(null);

    /** {@code machineSpare} says how much more the cache may take of the machine's memory; below 0, it must shrink. */
    CacheMemory(MemoryTier tier, Allocator allocator, long limitBytes, LongSupplier machineSpare, Timers timers) {
        this.tier = tier;
        this.allocator = allocator;
        this.limitBytes = limitBytes;
        this.machineSpare = machineSpare;
        allocator.lendTo(this);
        checks = timers.every(CHECK_MS, this::check);
    }

    /** A pinned entry that is not yet listed, or null if there is no room. It blocks while a slab is made. */
    @Nullable
    Entry allocate(EntryInfo info) {
        Entry entry = tier.place(info);
        if (entry != null) {
            return entry;
        }
        long length = MemoryTier.lengthOf(info);
        synchronized (growth) {
            long room = room();
            if (length > tier.slabBytes() + room) {
                return null;
            }
            entry = tier.place(info);
            if (entry == null && room < length) {
                entry = tier.placeByEvicting(info, room);
            }
            // The free bytes may be enough, but in pieces. A new slab then replaces one or more.
            while (entry == null
                    && room < length
                    && tier.freeBytes() + room >= length
                    && removeSlab(Eviction.FULL) > 0) {
                room = room();
            }
            return entry != null || room < length ? entry : placeInNewSlab(info, room);
        }
    }

    private long room() {
        long room = Math.min(limitBytes - tier.slabBytes(), allocator.lendableBytes());
        // Half, so that the machine is not short again at once.
        return room <= 0 ? 0 : Math.max(0, Math.min(room, machineSpare.getAsLong() / 2));
    }

    /** The slab is a multiple of the entry, since a model's entries are all of one size. */
    private @Nullable Entry placeInNewSlab(EntryInfo info, long room) {
        long length = MemoryTier.lengthOf(info);
        long usual = Math.min(limitBytes / SLABS + length - 1, allocator.slabBytes());
        Slab slab = allocator.lend(Math.max(1, Math.min(usual, room) / length) * length);
        if (slab == null) {
            return tier.placeByEvicting(info, 0);
        }
        synchronized (tier) {
            tier.addSlab(slab);
            return tier.place(info);
        }
    }

    @Override
    public void giveBack(long least, long wanted) {
        if (tier.unpinnedSlabBytes() < least) {
            createIsWaiting.set(true);
            return;
        }
        for (long given = 0, size = -1; given < wanted && size != 0; given += size) {
            size = removeSlab(Eviction.REGIONS);
        }
    }

    /** Holds back the broker's own pins for as long as a create keeps asking for pinned memory. */
    void letCreatesGoFirst() {
        for (int i = 0; i < MAX_PAUSES && createIsWaiting.getAndSet(false); i++) {
            Threads.sleep(PAUSE_MS);
        }
    }

    private void check() {
        if (lastCheck.isDone() && tier.slabBytes() > 0) {
            // One slab at a time, since its memory counts as free only once the workers have unmapped it.
            lastCheck =
                    Futures.supply(thread, () -> machineSpare.getAsLong() < 0 ? removeSlab(Eviction.LOW_MEMORY) : 0);
        }
    }

    private long removeSlab(Eviction reason) {
        Slab slab = tier.removeSlab(reason);
        if (slab == null) {
            return 0;
        }
        allocator.takeBack(slab);
        return slab.size();
    }

    void releaseEmptySlabs() {
        tier.removeEmptySlabs().forEach(allocator::takeBack);
    }

    @Override
    public void close() {
        checks.cancel();
        thread.shutdown();
    }
}
