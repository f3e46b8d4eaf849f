package dev.boltmem.region;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.memory.Range;
import io.micrometer.core.instrument.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One region and its lifecycle: {@code LIVE} in the API, then {@code DRAINING} while holds remain, then {@code FREED}.
 * {@link Regions} makes and removes it.
 */
public final class Region {
    enum Phase {
        LIVE,
        DRAINING,
        FREED
    }

    /** When the region expires, by a clock that stands still while the broker does. */
    public record Expiry(long atNanos, Instant planned, Clock clock) {
        /** A pause puts it off. Less than a second of difference is not shown, so that the figure is steady. */
        public Instant shownAs() {
            Instant actual = Instant.ofEpochMilli(clock.wallTime()).plusNanos(atNanos - clock.monotonicTime());
            return planned.plusSeconds(Duration.between(planned, actual).toMillis() / 1000);
        }
    }

    /** What can change, as of one moment. {@code gone} says how the region ended, if it has. */
    public record Status(
            boolean sealed,
            long signal,
            @Nullable String failure,
            @Nullable String gone) {}

    /** A region and its entries in the catalog, as measured. */
    private static final int RECORD_BYTES = 560;

    private static final int SHORT_REASON_LENGTH = 100;

    private final String id;
    private final long sequence;
    private final @Nullable String name;
    private final Description description;
    private final Range range;
    private final boolean remoteAccess;
    private final Runnable onChange;
    private final Consumer<Region> recorder;

    private volatile Status status = new Status(false, 0, null, null);
    private volatile @Nullable Expiry expiry;
    private volatile @Nullable Owner owner;
    private volatile Phase phase = Phase.LIVE;
    private int holds;
    private int writers;
    private final AtomicInteger unfinishedWrites = new AtomicInteger();
    private volatile boolean partialCopy;
    private volatile boolean refusesWriters;
    private volatile @Nullable String copyOf;
    private long uses;
    private @Nullable Budget budget;
    private long heapBytes;
    private @Nullable Set<Runnable> watchers;
    private volatile @Nullable CompletableFuture<String> checksum;

    Region(String id, long sequence, NewRegion request, Range range, Runnable onChange, Consumer<Region> recorder) {
        this.recorder = recorder;
        this.id = id;
        this.sequence = sequence;
        this.name = request.name();
        this.description = request.description();
        this.remoteAccess = request.remoteAccess();
        this.owner = request.owner();
        this.range = range;
        this.onChange = onChange;
    }

    /** Null once its memory is free. It takes no lock, so the recorder may call it under its own. */
    public @Nullable SavedRegion saved() {
        Expiry due = expiry;
        return phase == Phase.FREED
                ? null
                : new SavedRegion(
                        id,
                        name,
                        description,
                        range.slab().id(),
                        range.offset(),
                        owner,
                        due == null ? null : due.shownAs(),
                        status,
                        copyOf,
                        remoteAccess || unfinishedWrites.get() > 0,
                        partialCopy);
    }

    synchronized void restore(SavedRegion saved) {
        status = new Status(
                saved.status().sealed(), saved.status().signal(), saved.status().failure(), null);
        refusesWriters = status.sealed();
        copyOf = saved.copyOf();
        if (saved.beingWritten() && !status.sealed()) {
            markFailed("The broker stopped while an upload, a transfer or an rkey could write to it.");
        }
    }

    /** Until the result is run, a restart of the broker fails the region unless it is sealed. */
    public Runnable expectWrites() {
        unfinishedWrites.incrementAndGet();
        recorder.accept(this);
        return () -> {
            unfinishedWrites.decrementAndGet();
            recorder.accept(this);
        };
    }

    void markPartialCopy() {
        partialCopy = true;
    }

    public String id() {
        return id;
    }

    public @Nullable String name() {
        return name;
    }

    /** The name, or else the id, for messages. */
    public String ref() {
        return name == null ? id : name;
    }

    public long size() {
        return description.size();
    }

    public Description description() {
        return description;
    }

    public Status status() {
        return status;
    }

    public @Nullable Owner owner() {
        return owner;
    }

    public boolean isNewerThan(Region other) {
        return sequence > other.sequence;
    }

    public long sequence() {
        return sequence;
    }

    public Range range() {
        return range;
    }

    boolean remoteAccess() {
        return remoteAccess;
    }

    @Nullable
    public Expiry expiry() {
        return expiry;
    }

    void setExpiry(Expiry expiry) {
        this.expiry = expiry;
    }

    void disown() {
        owner = null;
    }

    /** Null until someone has asked for it and it has been worked out. */
    @Nullable
    public String checksum() {
        CompletableFuture<String> hashing = checksum;
        return hashing == null || hashing.isCompletedExceptionally() ? null : hashing.getNow(null);
    }

    synchronized CompletableFuture<String> checksumOnce(Supplier<CompletableFuture<String>> start) {
        if (checksum == null) {
            checksum = start.get();
        }
        return checksum;
    }

    /** Returns the offset if the bytes lie within the region. */
    public long checkBounds(long offset, long length) {
        if (offset < 0 || length < 0 || offset > size() - length) {
            throw Problem.of(
                    Code.OUT_OF_RANGE,
                    "%d bytes at offset %d are outside region %s, which has %d bytes.",
                    length,
                    offset,
                    ref(),
                    size());
        }
        return offset;
    }

    public void checkNotFailed() {
        String failure = status.failure();
        if (failure != null) {
            throw Problem.of(Code.REGION_FAILED, "Region %s has failed: %s", ref(), failure);
        }
    }

    /** Refuses a region that has failed, expired or been deleted. */
    public void checkUsable() {
        checkNotFailed();
        checkLive();
    }

    void checkLive() {
        String gone = status.gone();
        if (gone != null) {
            throw Problem.of(Code.REGION_GONE, "Region %s is gone: %s.", ref(), gone);
        }
    }

    public void checkWritable() {
        checkUsable();
        if (refusesWriters) {
            throw Problem.of(Code.REGION_SEALED, "Region %s is sealed, so it is read-only. Make a new one.", ref());
        }
    }

    /** A value below the counter changes nothing. */
    public void raiseSignal(long value) {
        change(() -> {
            checkUsable();
            status = new Status(status.sealed(), Math.max(status.signal(), value), null, null);
        });
    }

    /**
     * Seals and raises the signal in one step, or does neither. {@link Regions#revokeWrites} must have completed.
     *
     * @param copyOf the id of the sealed region whose bytes it has, if that is known
     */
    public void seal(long signal, @Nullable String copyOf) {
        change(() -> {
            refuseWriters();
            this.copyOf = status.sealed() ? this.copyOf : copyOf;
            status = new Status(true, Math.max(status.signal(), signal), null, null);
        });
    }

    /** The first step of a seal. */
    synchronized void refuseWriters() {
        checkUsable();
        if (writers > 0) {
            throw Problem.of(
                    Code.WRITE_RUNNING,
                    "Region %s cannot be sealed while %d uploads or transfers write to it. See GET /holds.",
                    ref(),
                    writers);
        }
        refusesWriters = true;
    }

    public synchronized boolean isSealedCopyOf(String regionId) {
        return regionId.equals(copyOf);
    }

    /** The first reason stays. A long one can be refused for lack of heap. */
    public void fail(String reason) {
        change(() -> {
            checkLive();
            if (budget != null && status.failure() == null && reason.length() > SHORT_REASON_LENGTH) {
                budget.take(2L * reason.length());
                heapBytes += 2L * reason.length();
            }
            markFailed(reason);
        });
    }

    /** For a failure of whatever was to fill the region: sealed bytes are complete, so they stay good. */
    public void failUnlessSealed(String reason) {
        change(() -> {
            if (!status.sealed()) {
                markFailed(reason);
            }
        });
    }

    private void markFailed(String reason) {
        if (status.failure() == null) {
            status = new Status(status.sealed(), status.signal(), reason, status.gone());
        }
    }

    /** Calls the watcher after each change of {@link #status}, with no lock held, until the result is run. */
    public synchronized Runnable watch(Runnable watcher) {
        if (watchers == null) {
            watchers = new LinkedHashSet<>();
        }
        Set<Runnable> all = watchers;
        all.add(watcher);
        return () -> {
            synchronized (this) {
                all.remove(watcher);
            }
        };
    }

    private void change(Runnable underLock) {
        synchronized (this) {
            Status before = status;
            underLock.run();
            if (!status.equals(before)) {
                recorder.accept(this);
            }
            onChange.run();
        }
        tellWatchers();
    }

    void tellWatchers() {
        List<Runnable> toTell;
        synchronized (this) {
            toTell = watchers == null ? List.of() : List.copyOf(watchers);
        }
        toTell.forEach(Runnable::run);
    }

    /** Counts an opening, an upload, a download, or a transfer that has begun to move bytes. */
    public synchronized void countUse() {
        uses++;
    }

    public synchronized long uses() {
        return uses;
    }

    /** Counts it against the heap until it is freed, or refuses it. */
    synchronized void register(Budget heap) {
        long bytes = RECORD_BYTES + ref().length() + description.heapBytes();
        heap.take(bytes);
        budget = heap;
        heapBytes = bytes;
    }

    public synchronized boolean isHeld() {
        return holds > 0;
    }

    synchronized void addWriter() {
        checkWritable();
        writers++;
    }

    synchronized void removeWriter() {
        writers--;
    }

    /** A draining region takes a new hold only from someone who has one. */
    synchronized void addHold(boolean alreadyHeld) {
        if (!alreadyHeld || phase == Phase.FREED) {
            checkLive();
        }
        holds++;
    }

    /** Returns true if this frees the region. */
    synchronized boolean removeHold() {
        holds--;
        return freeIfUnheld();
    }

    /** Takes the region out of the API. Returns true if that frees it. The caller tells the watchers. */
    synchronized boolean end(String how) {
        status = new Status(status.sealed(), status.signal(), status.failure(), how);
        phase = Phase.DRAINING;
        if (holds > 0) {
            recorder.accept(this);
        }
        return freeIfUnheld();
    }

    private boolean freeIfUnheld() {
        if (phase != Phase.DRAINING || holds > 0) {
            return false;
        }
        phase = Phase.FREED;
        recorder.accept(this);
        if (budget != null) {
            budget.giveBack(heapBytes);
        }
        return true;
    }
}
