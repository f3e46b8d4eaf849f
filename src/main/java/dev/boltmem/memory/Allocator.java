package dev.boltmem.memory;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.MemoryHeadroom;
import io.micrometer.core.instrument.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Hands out ranges where {@link Placement} says, makes slabs on demand up to the capacity, and retires empty ones. */
public final class Allocator implements AutoCloseable {
    public record Usage(long capacityBytes, long slabBytes, long usedBytes, long largestFreeBytes, int slabs) {
        public long freeInSlabsBytes() {
            return slabBytes - usedBytes;
        }

        public long unmappedBytes() {
            return capacityBytes - slabBytes;
        }
    }

    public record ReleasedSlabs(int slabs, long bytes) {}

    /** Has slabs of its own in the capacity that regions leave free. Regions are placed as if it had none. */
    @FunctionalInterface
    public interface Borrower {
        /** Hands slabs to {@link #takeBack} until they are {@code wanted} bytes, but none if it cannot reach {@code least}. */
        void giveBack(long least, long wanted);
    }

    static final long LEND_WAIT_MS = 1000;
    /** How long a create waits for lent slabs that are in use. Most uses are one copy, or one write to disk. */
    private static final long BORROWER_WAIT_MS = 2000;

    private static final long UNMAP_WAIT_MS = 1000;
    private static final long POLL_MS = 10;
    private static final long GROWTH_WAIT_MS = 600_000;

    private final long slabBytes;
    private final SlabSource source;
    private final Clock clock;
    // Making or retiring a slab takes a good part of a second, so it has its own lock and other creates go on
    // meanwhile.
    private final ReentrantLock growth = new ReentrantLock();
    private final Map<String, Slab> slabs = new LinkedHashMap<>();
    private final Map<String, Slab> lent = new LinkedHashMap<>();
    private final Placement placement;
    private volatile Borrower borrower = (least, wanted) -> {};
    private volatile Supplier<List<Occupant>> occupants = List::of;
    private volatile CompletableFuture<Void> firstSlab = CompletableFuture.completedFuture(null);
    private long changes;

    /** {@code slabBytes} is the most that a shared slab has. */
    public Allocator(long capacityBytes, long slabBytes, SlabSource source, Clock clock) {
        this.slabBytes = Sizes.roundUp(slabBytes, Slab.PAGE_BYTES);
        this.source = source;
        this.clock = clock;
        placement = new Placement(capacityBytes & -Slab.PAGE_BYTES, this.slabBytes);
    }

    /** A refusal names these. They are asked for with none of the allocator's locks held. */
    public void explainRefusalsWith(Supplier<List<Occupant>> occupants) {
        this.occupants = occupants;
    }

    /** Unless {@code zeroed}, the range may hold an earlier region's bytes. */
    public Range allocate(long size, boolean zeroed) {
        long length = Sizes.roundUp(size, Slab.PAGE_BYTES);
        Range range = take(length);
        if (range == null) {
            range = growAndTake(length);
        }
        for (long waitedMs = 0;
                range == null && waitedMs < BORROWER_WAIT_MS && isLentInTheWay(length);
                waitedMs += POLL_MS) {
            Threads.sleep(POLL_MS);
            range = growAndTake(length);
        }
        if (range == null) {
            throw isLentInTheWay(length) ? Refusal.ofLent(length) : Refusal.of(length, usage(), occupants.get());
        }
        range.slab().dirtyPages().claim(range, zeroed);
        return range;
    }

    /** Makes the one empty slab that would be kept after any use, if there is none yet and memory is ample. May block. */
    public void makeFirstSlab() {
        lockGrowth();
        CompletableFuture<Void> made = new CompletableFuture<>();
        firstSlab = made;
        try {
            if (slabs().isEmpty()
                    && unusedBytes() >= 2 * slabBytes
                    && source.spareMemory().bytes() >= 4 * slabBytes) {
                addEmpty(source.create(slabBytes));
            }
        } finally {
            made.complete(null);
            growth.unlock();
        }
    }

    /** In one step, or a create might find the slab in use, and be refused. */
    private synchronized void addEmpty(Slab slab) {
        placement.give(takeFromNew(slab, slab.size()), clock.monotonicTime());
    }

    /** Takes an earlier broker's slab, in which these ranges are in use. There must be at least one. */
    public synchronized void adopt(Slab slab, List<Range> used) {
        List<Range> gaps = Range.gapsBetween(slab, used);
        gaps.forEach(slab.dirtyPages()::add);
        slabs.put(slab.id(), slab);
        placement.adopt(slab, used, gaps);
    }

    public void free(Range range) {
        range.slab().dirtyPages().add(range);
        synchronized (this) {
            placement.give(range, clock.monotonicTime());
            changes++;
        }
    }

    public synchronized @Nullable Slab slab(String id) {
        return slabs.getOrDefault(id, lent.get(id));
    }

    public synchronized List<Slab> slabs() {
        return List.copyOf(slabs.values());
    }

    /** {@code largestFreeBytes} is the largest region that fits now, in a free range or in a new slab. */
    public synchronized Usage usage() {
        return placement.usage();
    }

    /** A capacity under which these lengths are sure to fit beside the slabs that are in use. */
    public synchronized long capacityFor(List<Long> lengths) {
        return placement.capacityFor(lengths);
    }

    /** The most that a shared slab has. */
    public long slabBytes() {
        return slabBytes;
    }

    public void lendTo(Borrower borrower) {
        this.borrower = borrower;
    }

    /** The capacity that is in no slab, or in an empty one. */
    public synchronized long lendableBytes() {
        return placement.roomForNewSlab() - lentBytes();
    }

    /** Null if regions need the capacity, a long create is under way, or the system refuses. May block. */
    public @Nullable Slab lend(long size) {
        // No region needs the slab that is made ahead, so it is no reason to refuse.
        Threads.awaitEnd(firstSlab, GROWTH_WAIT_MS);
        if (!tryLockGrowth(LEND_WAIT_MS)) {
            return null;
        }
        try {
            retireEach(() -> unusedBytes() < size ? removeLongestEmpty() : null);
            return unusedBytes() < size || source.spareMemory().bytes() < size ? null : addLent(source.create(size));
        } catch (Problem systemRefused) {
            return null;
        } finally {
            growth.unlock();
        }
    }

    public synchronized Slab addLent(Slab slab) {
        lent.put(slab.id(), slab);
        return slab;
    }

    public void takeBack(Slab slab) {
        synchronized (this) {
            lent.remove(slab.id());
        }
        source.retire(slab);
    }

    public synchronized long lentBytes() {
        return lent.values().stream().mapToLong(Slab::size).sum();
    }

    /** Whether a region that found no room would have, but for lent slabs. */
    private synchronized boolean isLentInTheWay(long length) {
        return length <= usage().largestFreeBytes();
    }

    private synchronized long unusedBytes() {
        return usage().unmappedBytes() - lentBytes();
    }

    /** Rises with every allocate and free. */
    synchronized long changes() {
        return changes;
    }

    /** Retires every empty slab. May block. */
    ReleasedSlabs releaseEmpty() {
        return release(this::removeLongestEmpty);
    }

    boolean hasIdleSlab(Duration timeout) {
        return idleSlab(timeout) != null;
    }

    /** Retires the slabs that have been empty for so long, but for the last used of at most the slab size. May block. */
    ReleasedSlabs releaseIdle(Duration timeout) {
        return release(() -> removeIdle(timeout));
    }

    private synchronized @Nullable Range take(long length) {
        changes++;
        return placement.take(length);
    }

    private synchronized @Nullable Range takeAnywhere(long length) {
        return placement.takeAnywhere(length);
    }

    /** Null if the capacity has no room. */
    private @Nullable Range growAndTake(long length) {
        lockGrowth();
        try {
            Range range = take(length);
            if (range == null) {
                range = takeFromNewSlab(length);
            }
            return range != null ? range : takeAnywhere(length);
        } catch (Problem systemRefused) {
            Range range = takeAnywhere(length);
            if (range == null) {
                throw systemRefused;
            }
            return range;
        } finally {
            growth.unlock();
        }
    }

    private void lockGrowth() {
        if (!tryLockGrowth(GROWTH_WAIT_MS)) {
            throw Problem.of(Code.NO_ROOM, "Another create has been making a slab for too long. Try again.");
        }
    }

    private boolean tryLockGrowth(long timeoutMs) {
        try {
            return growth.tryLock(timeoutMs, TimeUnit.MILLISECONDS);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    private @Nullable Range takeFromNewSlab(long length) {
        long wanted = newSlabSize(length, Long.MAX_VALUE);
        if (wanted == 0) {
            return null;
        }
        // A retired slab's memory is free only once the workers have unmapped it, so one that will do is not retired.
        Range range = source.spareMemory().bytes() < length ? takeAnywhere(length) : null;
        if (range != null) {
            return range;
        }
        retireEach(
                () -> usage().unmappedBytes() < wanted || source.spareMemory().bytes() < length
                        ? removeLongestEmpty()
                        : null);
        MemoryHeadroom.Room spare = spareMemoryFor(length);
        if (spare.bytes() < length) {
            throw Problem.of(
                    Code.NO_ROOM,
                    "No room for %s: %s leaves %s to spare. Free memory, or raise that limit.",
                    Sizes.format(length),
                    spare.boundedBy(),
                    Sizes.format(spare.bytes()));
        }
        long size = newSlabSize(length, Math.min(spare.bytes(), usage().unmappedBytes()));
        if (size > unusedBytes()) {
            borrower.giveBack(length - unusedBytes(), size - unusedBytes());
            size = newSlabSize(length, Math.min(size, unusedBytes()));
        }
        return size == 0 ? null : takeFromNew(source.create(size), length);
    }

    /** Takes lent slabs back if that would make the machine's memory enough, and waits for workers to unmap them. */
    private MemoryHeadroom.Room spareMemoryFor(long length) {
        MemoryHeadroom.Room spare = source.spareMemory();
        long lacking = length - spare.bytes();
        if (lacking > 0 && lacking <= lentBytes()) {
            borrower.giveBack(lacking, lacking);
            for (long waitedMs = 0; spare.bytes() < length && waitedMs < UNMAP_WAIT_MS; waitedMs += POLL_MS) {
                Threads.sleep(POLL_MS);
                spare = source.spareMemory();
            }
        }
        return spare;
    }

    private synchronized long newSlabSize(long length, long most) {
        return placement.newSlabSize(length, most);
    }

    private synchronized Range takeFromNew(Slab slab, long length) {
        slabs.put(slab.id(), slab);
        return placement.takeFromNew(slab, length);
    }

    private ReleasedSlabs release(Supplier<@Nullable Slab> next) {
        lockGrowth();
        try {
            return retireEach(next);
        } finally {
            growth.unlock();
        }
    }

    private ReleasedSlabs retireEach(Supplier<@Nullable Slab> next) {
        int count = 0;
        long bytes = 0;
        for (Slab slab = next.get(); slab != null; slab = next.get()) {
            source.retire(slab);
            count++;
            bytes += slab.size();
        }
        return new ReleasedSlabs(count, bytes);
    }

    private synchronized @Nullable Slab removeLongestEmpty() {
        List<Placement.Use> empty = placement.emptyByAge();
        return empty.isEmpty() ? null : remove(empty.get(0).slab);
    }

    private synchronized @Nullable Slab removeIdle(Duration timeout) {
        Slab idle = idleSlab(timeout);
        return idle == null ? null : remove(idle);
    }

    private synchronized @Nullable Slab idleSlab(Duration timeout) {
        List<Placement.Use> empty = new ArrayList<>(placement.emptyByAge());
        empty.stream()
                .filter(use -> use.slab.size() <= slabBytes)
                .reduce((earlier, later) -> later)
                .ifPresent(empty::remove);
        if (empty.isEmpty()) {
            return null;
        }
        Duration idle = Duration.ofNanos(clock.monotonicTime() - empty.get(0).emptiedAt);
        return idle.compareTo(timeout) >= 0 ? empty.get(0).slab : null;
    }

    private synchronized Slab remove(Slab empty) {
        placement.removeEmpty(empty);
        slabs.remove(empty.id());
        return empty;
    }

    /** Retires the empty slabs. One that is still held stays mapped, since a thread may yet touch it. */
    @Override
    public void close() {
        retireEach(this::removeLongestEmpty);
    }
}
