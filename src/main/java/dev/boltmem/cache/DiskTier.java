package dev.boltmem.cache;

import dev.boltmem.cache.CacheMetrics.DiskWrite;
import dev.boltmem.cache.CacheMetrics.Eviction;
import dev.boltmem.common.Limits;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.time.Clock;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The entries on disk. One thread scans, writes and clears; any may find and read. No file is touched under the monitor. */
final class DiskTier implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DiskTier.class);

    private final Index<Index.Item> index = new Index<>();
    private final CacheSettings settings;
    private final EntryFolder folder;
    private final CacheMetrics metrics;
    private final Clock calendar;
    private volatile boolean scanned;
    private Instant day = Instant.MIN;
    private long bytesWrittenThatDay;
    private boolean failing;

    DiskTier(CacheSettings settings, CacheMetrics metrics, Clock calendar) {
        this.settings = settings;
        this.metrics = metrics;
        this.calendar = calendar;
        folder = new EntryFolder(settings.folder());
    }

    /** Indexes the files of earlier runs. Until it ends, {@link #find} goes to the files themselves. */
    void scan() {
        try {
            for (EntryFolder.Found file : folder.list()) {
                EntryInfo info = Thread.currentThread().isInterrupted() ? null : readInfo(file.key());
                if (info != null) {
                    add(info);
                    spend(file.written().isBefore(today()) ? 0 : info.size());
                }
            }
            makeRoom(0, settings.diskBytes());
        } catch (IOException failure) {
            LOG.warn("The cache's folder cannot be listed: {}", causeOf(failure));
        } finally {
            scanned = true;
        }
    }

    boolean isScanned() {
        return scanned;
    }

    @Nullable
    EntryInfo find(@Nullable Key key) {
        boolean isIndexWhole = scanned;
        synchronized (this) {
            Index.Item item = index.get(key);
            if (item != null || isIndexWhole || key == null) {
                return item == null ? null : item.info;
            }
        }
        return readInfo(key);
    }

    private @Nullable EntryInfo readInfo(Key key) {
        try {
            return EntryFile.readInfo(folder.pathOf(key), key);
        } catch (IOException failure) {
            discard(key, failure);
            return null;
        }
    }

    /** Returns false if the file is not right, and discards it then. */
    boolean read(Entry into) {
        try {
            EntryFile.read(folder.pathOf(into.key()), into.info, into.range.address());
            return true;
        } catch (IOException failure) {
            discard(into.key(), failure);
            return false;
        }
    }

    private void discard(Key key, IOException failure) {
        if (!(failure instanceof NoSuchFileException || Thread.currentThread().isInterrupted())) {
            LOG.warn("A file of the cache cannot be used, and is deleted: {}", causeOf(failure));
            delete(key);
        }
        synchronized (this) {
            Index.Item item = index.get(key);
            if (item != null) {
                index.forget(item);
            }
        }
    }

    synchronized void countUses(List<Entry> entries) {
        for (Entry entry : entries) {
            Index.Item item = index.get(entry.key());
            if (item != null) {
                index.countUse(item);
            }
        }
    }

    /** The entry is pinned, and its key is not here. */
    DiskWrite write(Entry entry) {
        long size = entry.info.size();
        if (spend(0) + size > settings.diskWriteBytesPerDay()) {
            return DiskWrite.OVER_BUDGET;
        }
        Index.Item parent = changePins(entry.info.parent(), 1);
        try {
            if ((parent == null && entry.info.parent() != null) || size > settings.diskBytes()) {
                return DiskWrite.SKIPPED;
            }
            // Where the disk is smaller than the setting, old entries give way all the same.
            long possible = bytes() + folder.usableBytes() - EntryFile.HEADER_BYTES;
            if (size > possible) {
                throw new IOException("the disk is full");
            }
            if (!makeRoom(size, Math.min(settings.diskBytes(), possible))) {
                return DiskWrite.SKIPPED;
            }
            spend(size);
            folder.write(entry.info, entry.range.address());
            add(entry.info);
            metrics.diskWrittenBytes.increment((double) size);
            failing = false;
            return DiskWrite.WRITTEN;
        } catch (IOException failure) {
            if (!failing && !Thread.currentThread().isInterrupted()) {
                LOG.warn("The cache cannot write to {}: {}", settings.folder(), causeOf(failure));
            }
            failing = true;
            return DiskWrite.FAILED;
        } finally {
            changePins(parent == null ? null : parent.key(), -1);
        }
    }

    private synchronized Index.@Nullable Item changePins(@Nullable Key key, int change) {
        Index.Item item = index.get(key);
        if (item != null) {
            index.changePins(item, change);
        }
        return item;
    }

    private synchronized void add(EntryInfo info) {
        index.add(new Index.Item(info), 0);
    }

    private boolean makeRoom(long size, long limit) {
        while (bytes() + size > limit || size() >= Limits.CACHE_ENTRIES) {
            Index.Item next;
            synchronized (this) {
                next = index.nextToEvict();
                if (next == null) {
                    return false;
                }
                index.remove(next);
            }
            delete(next.key());
            metrics.evictions.count(Eviction.DISK_FULL);
        }
        return true;
    }

    /** Returns what has been written today. */
    private long spend(long bytes) {
        if (!day.equals(today())) {
            day = today();
            bytesWrittenThatDay = 0;
        }
        bytesWrittenThatDay += bytes;
        return bytesWrittenThatDay;
    }

    private Instant today() {
        return calendar.instant().truncatedTo(ChronoUnit.DAYS);
    }

    int removeIf(Predicate<EntryInfo> unwanted) {
        List<Index.Item> removed;
        synchronized (this) {
            removed = index.all().stream()
                    .filter(item -> unwanted.test(item.info))
                    .toList();
            removed.forEach(index::forget);
        }
        removed.forEach(item -> delete(item.key()));
        return removed.size();
    }

    private void delete(Key key) {
        try {
            Files.deleteIfExists(folder.pathOf(key));
        } catch (IOException failure) {
            LOG.warn("A file of the cache cannot be deleted: {}", causeOf(failure));
        }
    }

    /** Without the file's name, which is a key. */
    private static String causeOf(IOException failure) {
        String cause = failure instanceof FileSystemException named ? named.getReason() : failure.getMessage();
        return cause == null ? failure.getClass().getSimpleName() : cause;
    }

    synchronized int size() {
        return index.size();
    }

    synchronized long bytes() {
        return index.bytes();
    }

    @Override
    public void close() throws IOException {
        folder.close();
    }
}
