package dev.boltmem.cache;

import dev.boltmem.cache.CacheMetrics.DiskWrite;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;

/** The thread that changes the disk tier. An entry that waits for it is not pinned, so a slow disk holds up no put. */
final class DiskWriter implements AutoCloseable {
    private static final int MAX_QUEUED_WRITES = 65_536;
    private static final int MAX_QUEUED_OTHERS = 1024;
    /** How long a broker that is stopping goes on writing. */
    private static final long DRAIN_MS = 2000;

    private final ExecutorService thread = Threads.pool("cache-write", 1, MAX_QUEUED_WRITES + MAX_QUEUED_OTHERS);
    private final Semaphore places = new Semaphore(MAX_QUEUED_WRITES);
    private final MemoryTier memory;
    private final CacheMemory slabs;
    private final DiskTier disk;
    private final CacheMetrics metrics;

    DiskWriter(MemoryTier memory, CacheMemory slabs, DiskTier disk, CacheMetrics metrics) {
        this.memory = memory;
        this.slabs = slabs;
        this.disk = disk;
        this.metrics = metrics;
        thread.execute(disk::scan);
    }

    void writeLater(Key key) {
        if (!places.tryAcquire()) {
            metrics.diskWrites.count(DiskWrite.SKIPPED);
            return;
        }
        try {
            thread.execute(() -> {
                places.release();
                writeWithAncestors(key);
            });
        } catch (RejectedExecutionException closed) {
            places.release();
        }
    }

    /** An entry is of no use without those before it, which the disk may have evicted or never had. */
    private void writeWithAncestors(Key key) {
        Set<Key> missing = new LinkedHashSet<>();
        for (Key at = key; at != null && disk.find(at) == null && missing.add(at); ) {
            Entry entry = memory.peek(at);
            at = entry == null ? null : entry.info.parent();
        }
        List<Key> inOrder = new ArrayList<>(missing);
        Collections.reverse(inOrder);
        for (Key each : inOrder) {
            DiskWrite outcome = write(each);
            metrics.diskWrites.count(outcome);
            if (outcome != DiskWrite.WRITTEN) {
                return;
            }
        }
    }

    private DiskWrite write(Key key) {
        slabs.letCreatesGoFirst();
        Entry entry = memory.pin(key);
        try {
            return entry != null && entry.isReady() ? disk.write(entry) : DiskWrite.SKIPPED;
        } finally {
            memory.unpin(entry);
        }
    }

    /** It comes after the scan and the writes that are queued, so it misses none of their files. */
    CompletableFuture<Integer> removeIf(Predicate<EntryInfo> unwanted) {
        return Futures.supply(thread, () -> disk.removeIf(unwanted));
    }

    @Override
    public void close() {
        Threads.awaitEnd(Futures.supply(thread, () -> true), DRAIN_MS);
        thread.shutdownNow();
    }
}
