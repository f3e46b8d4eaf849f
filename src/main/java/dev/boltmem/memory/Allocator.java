package dev.boltmem.memory;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.platform.MemoryHeadroom;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Hands out ranges of slabs, and makes slabs on demand up to the capacity. */
public final class Allocator implements AutoCloseable {
    public record Usage(long capacityBytes, long slabBytes, long usedBytes, long largestFreeBytes, int slabs) {
        public long freeInSlabsBytes() {
            return slabBytes - usedBytes;
        }

        public long unmappedBytes() {
            return capacityBytes - slabBytes;
        }
    }

    private static final long GROWTH_WAIT_SECONDS = 600;

    private final long capacityBytes;
    private final long slabBytes;
    private final SlabFactory factory;
    // Making a slab takes a good part of a second, so it has its own lock and other creates go on meanwhile.
    private final ReentrantLock growth = new ReentrantLock();
    private final Map<String, Slab> slabs = new LinkedHashMap<>();
    private final FreeRanges ordinary = new FreeRanges();
    // Kept apart so that a small region does not pin a huge slab, unless nothing else has room.
    private final FreeRanges oversized = new FreeRanges();
    private long mappedBytes;
    private long usedBytes;
    private long changes;

    public Allocator(long capacityBytes, long slabBytes, SlabFactory factory) {
        this.capacityBytes = capacityBytes & -Slab.PAGE_BYTES;
        this.slabBytes = Sizes.roundUp(slabBytes, Slab.PAGE_BYTES);
        this.factory = factory;
    }

    /** Unless {@code zeroed}, the range may hold an earlier region's bytes. */
    public Range allocate(long size, boolean zeroed) {
        long length = Sizes.roundUp(size, Slab.PAGE_BYTES);
        Range range = take(rangesFor(length), length);
        if (range == null) {
            range = growAndTake(length);
        }
        range.slab().dirtyPages().claim(range, zeroed);
        return range;
    }

    public void free(Range range) {
        range.slab().dirtyPages().add(range);
        synchronized (this) {
            rangesFor(range.slab().size()).give(range);
            usedBytes -= range.length();
            changes++;
        }
    }

    public synchronized @Nullable Slab slab(String id) {
        return slabs.get(id);
    }

    public synchronized List<Slab> slabs() {
        return List.copyOf(slabs.values());
    }

    /** {@code largestFreeBytes} is the largest region that fits now, in a free range or in a new slab. */
    public synchronized Usage usage() {
        long largest = Math.max(Math.max(ordinary.largest(), oversized.largest()), roomForNewSlab());
        return new Usage(capacityBytes, mappedBytes, usedBytes, largest, slabs.size());
    }

    /** Rises with every allocate and free. */
    synchronized long changes() {
        return changes;
    }

    private FreeRanges rangesFor(long length) {
        return length > slabBytes ? oversized : ordinary;
    }

    private synchronized @Nullable Range take(FreeRanges from, long length) {
        Range range = from.take(length);
        if (range != null) {
            usedBytes += length;
            changes++;
        }
        return range;
    }

    private Range growAndTake(long length) {
        lockGrowth();
        try {
            Range range = take(rangesFor(length), length);
            return range != null ? range : takeFromNewSlab(length);
        } catch (Problem noRoom) {
            Range lastResort = take(oversized, length);
            if (lastResort == null) {
                throw noRoom;
            }
            return lastResort;
        } finally {
            growth.unlock();
        }
    }

    private void lockGrowth() {
        try {
            if (growth.tryLock(GROWTH_WAIT_SECONDS, TimeUnit.SECONDS)) {
                return;
            }
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        }
        throw Problem.of(Code.NO_ROOM, "Another create has been making a slab for too long. Try again.");
    }

    private Range takeFromNewSlab(long length) {
        long size = Math.min(Math.max(length, slabBytes), roomForNewSlab());
        if (size < length) {
            throw noRoom(length);
        }
        // Empty slabs give way when the capacity, or the machine's memory, is needed for this size.
        long wanted = size;
        retireEmptySlabsWhile(() -> capacityBytes - usage().slabBytes() < wanted
                || factory.spareMemory().bytes() < length);
        MemoryHeadroom.Room spare = factory.spareMemory();
        if (spare.bytes() < length) {
            throw Problem.of(
                    Code.NO_ROOM,
                    "No room for %s: %s leaves %s to spare. Free memory, or raise that limit.",
                    Sizes.format(length),
                    spare.boundedBy(),
                    Sizes.format(spare.bytes()));
        }
        size = Math.min(size, Math.min(spare.bytes(), capacityBytes - usage().slabBytes()));
        if (size < length) {
            throw noRoom(length);
        }
        return adopt(factory.create(size), length);
    }

    private synchronized Range adopt(Slab slab, long length) {
        slabs.put(slab.id(), slab);
        mappedBytes += slab.size();
        usedBytes += length;
        if (slab.size() > length) {
            rangesFor(slab.size()).give(new Range(slab, length, slab.size() - length));
        }
        return new Range(slab, 0, length);
    }

    private synchronized long roomForNewSlab() {
        return capacityBytes - mappedBytes + emptySlabs().mapToLong(Slab::size).sum();
    }

    private Stream<Slab> emptySlabs() {
        return slabs.values().stream().filter(slab -> rangesFor(slab.size()).isWhollyFree(slab));
    }

    private void retireEmptySlabsWhile(BooleanSupplier needed) {
        while (needed.getAsBoolean()) {
            Slab empty = removeLargestEmptySlab();
            if (empty == null) {
                return;
            }
            factory.retire(empty);
        }
    }

    private synchronized @Nullable Slab removeLargestEmptySlab() {
        Slab empty = emptySlabs().max(Comparator.comparingLong(Slab::size)).orElse(null);
        if (empty != null) {
            rangesFor(empty.size()).remove(empty);
            slabs.remove(empty.id());
            mappedBytes -= empty.size();
        }
        return empty;
    }

    private Problem noRoom(long length) {
        Usage usage = usage();
        return Problem.of(
                Code.NO_ROOM,
                "No room for %s: %s of the capacity of %s is in use, and the largest region that fits is %s. Delete"
                        + " regions, see GET /holds for deleted ones that are still held, or raise boltmem.capacity.",
                Sizes.format(length),
                Sizes.format(usage.usedBytes()),
                Sizes.format(capacityBytes),
                Sizes.format(usage.largestFreeBytes()));
    }

    /** Retires the empty slabs. One that is still held stays mapped, since a thread may yet touch it. */
    @Override
    public void close() {
        retireEmptySlabsWhile(() -> true);
    }
}
