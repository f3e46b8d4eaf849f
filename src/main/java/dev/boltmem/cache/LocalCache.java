package dev.boltmem.cache;

import dev.boltmem.cache.CacheMetrics.Source;
import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.Allocator;
import java.io.IOException;
import java.time.Clock;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** This node's two tiers as one cache. */
final class LocalCache implements AutoCloseable {
    record Removed(int entries, int diskEntries) {}

    static final String MEMORY = CacheMetrics.text(Source.MEMORY);
    static final String DISK = CacheMetrics.text(Source.DISK);

    private static final int READERS = 4;
    static final long CLEAR_MS = 120_000;

    final MemoryTier memory;
    private final CacheMemory slabs;
    private final @Nullable DiskTier disk;
    private final @Nullable DiskWriter writer;
    private final ExecutorService readers = Threads.pool("cache-read", READERS, Limits.RUNNING_TRANSFERS);
    private final Timers timers;

    LocalCache(
            CacheSettings settings,
            Allocator allocator,
            LongSupplier machineSpare,
            CacheMetrics metrics,
            Timers timers) {
        this.timers = timers;
        memory = new MemoryTier(metrics);
        disk = settings.diskBytes() == 0 ? null : new DiskTier(settings, metrics, Clock.systemUTC());
        slabs = new CacheMemory(memory, allocator, settings.memoryBytes(), machineSpare, timers);
        writer = disk == null ? null : new DiskWriter(memory, slabs, disk, metrics);
        metrics.watchTier(Source.MEMORY, memory::size, memory::bytes, settings.memoryBytes());
        metrics.watchTier(Source.DISK, this::diskEntries, this::diskBytes, settings.diskBytes());
    }

    /** It may read a file's header, unless {@link #isIndexed}. */
    @Nullable
    EntryInfo findOnDisk(@Nullable Key key) {
        return disk == null ? null : disk.find(key);
    }

    boolean isIndexed() {
        return disk == null || disk.isScanned();
    }

    /** For work that reads files, from a thread that must not block. */
    <T> CompletableFuture<T> onReader(Supplier<T> work) {
        return Futures.supply(readers, work);
    }

    /** Memory for an entry that a worker or a client is about to write. */
    Reservation reserve(EntryInfo info) {
        if (memory.peek(info.key()) != null || findOnDisk(info.key()) != null) {
            return new Reservation(Reservation.Outcome.PRESENT);
        }
        // The parent is a leaf until the commit, and must not be evicted to make room for its own child.
        Entry parent = memory.pin(info.parent());
        if (parent == null && info.parent() != null && findOnDisk(info.parent()) == null) {
            return new Reservation(Reservation.Outcome.NO_PARENT);
        }
        Entry entry = null;
        try {
            entry = slabs.allocate(info);
        } finally {
            memory.unpin(entry == null ? parent : null);
        }
        return entry == null ? new Reservation(Reservation.Outcome.NO_ROOM) : new Reservation(this, entry, parent);
    }

    /** Of two writers of one key, the later keeps its bytes to itself. */
    void commit(Entry written) {
        written.loaded.complete(MEMORY);
        memory.unpin(memory.addOrPin(written, 0));
        memory.record(written);
        writeLater(written);
    }

    /** Like {@link #load}. */
    @Nullable
    Entry loadFromDisk(EntryInfo info) {
        return load(
                info,
                1,
                entry -> onReader(() -> {
                    if (disk == null || !disk.read(entry)) {
                        throw Problem.of(Code.NOT_FOUND, "The entry's file is damaged or gone.");
                    }
                    return DISK;
                }));
    }

    /**
     * Lists an entry and starts to fill it, unless another thread has. Returns it pinned, or null if there is no room.
     * The filler gives the name of its source, and must not end while a byte may still land.
     */
    @Nullable
    Entry load(EntryInfo info, int uses, Function<Entry, CompletableFuture<String>> filler) {
        Entry listed = memory.pin(info.key());
        Entry fresh = listed == null ? slabs.allocate(info) : null;
        if (fresh == null) {
            return listed;
        }
        listed = memory.addOrPin(fresh, uses);
        if (!listed.equals(fresh)) {
            memory.unpin(fresh);
            return listed;
        }
        Futures.then(
                Futures.attempt(() -> filler.apply(fresh)),
                source -> {
                    memory.record(fresh);
                    fresh.loaded.complete(source);
                    memory.unpin(fresh);
                    writeLater(fresh);
                },
                problem -> {
                    memory.abandon(fresh, problem);
                    memory.unpin(fresh);
                });
        return listed;
    }

    private void writeLater(Entry entry) {
        if (writer != null) {
            writer.writeLater(entry.key());
        }
    }

    /** So that the disk keeps what is in use, though memory serves it. */
    void countUsesOnDisk(List<Entry> entries) {
        if (disk != null) {
            disk.countUses(entries);
        }
    }

    /** Null stands for every identity. */
    CompletableFuture<Removed> clear(@Nullable Key identity) {
        Predicate<EntryInfo> unwanted = info -> identity == null || identity.equals(info.identity());
        CompletableFuture<Removed> cleared = onReader(() -> memory.removeIf(unwanted))
                .thenCompose(entries -> writer == null
                        ? CompletableFuture.completedFuture(new Removed(entries, 0))
                        : writer.removeIf(unwanted).thenApply(files -> new Removed(entries, files)))
                .thenApply(removed -> {
                    slabs.releaseEmptySlabs();
                    return removed;
                });
        timers.deadline(
                cleared,
                CLEAR_MS,
                () -> cleared.completeExceptionally(Problem.of(
                        Code.CONDITION_NOT_MET,
                        "The cache's files are still being deleted after %d s. See GET /cache.",
                        CLEAR_MS / 1000)));
        return cleared;
    }

    void discardMemory() {
        memory.removeIf(all -> true);
        slabs.releaseEmptySlabs();
    }

    int diskEntries() {
        return disk == null ? 0 : disk.size();
    }

    long diskBytes() {
        return disk == null ? 0 : disk.bytes();
    }

    @Override
    public void close() throws IOException {
        try (slabs;
                disk;
                writer) {
            readers.shutdown();
        }
    }
}
