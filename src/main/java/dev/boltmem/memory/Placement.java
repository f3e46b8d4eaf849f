package dev.boltmem.memory;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the slab for a range, and the size of a new one. Not thread-safe.
 *
 * <p>Regions never move, so free space in a slab that is in use is lost to any region that is larger. Small regions
 * therefore share slabs, and a large one has a slab to itself, which no small one can keep alive. A slab, new or empty,
 * is taken only if the space that it leaves over keeps the total of such space within a twentieth of the capacity.
 * Shared slabs may also grow with the bytes of small regions, so that a long run of those needs few MRs. When nothing
 * else is left, a region takes any free range.
 */
final class Placement {
    /** What one slab is used for. {@code emptiedAt} is a time in nanoseconds, and counts only while it is empty. */
    static final class Use {
        final Slab slab;
        private long usedBytes;
        long emptiedAt;
        private boolean shared;
        private boolean hasGaps;

        private Use(Slab slab) {
            this.slab = slab;
        }

        private long freeBytes() {
            return slab.size() - usedBytes;
        }
    }

    // All as divisors of the capacity. A Thunderbolt port has about 32 MRs to spare.
    private static final int SMALL = 32;
    private static final int LEFT_OVER = 20;
    // Lower, so that there is always enough left for a shared slab.
    private static final int LEFT_OVER_BY_LARGE = 25;

    private static final int KEPT_CLEAR = 8;

    private final long capacityBytes;
    private final long slabBytes;
    private final Map<Slab, Use> uses = new LinkedHashMap<>();
    // Neither lists an empty slab.
    private final FreeRanges inShared = new FreeRanges();
    private final FreeRanges besideLarge = new FreeRanges();
    private long mappedBytes;
    private long usedBytes;
    private long smallBytes;
    /** Since there last was no small region. */
    private long largestSmall;
    /** Whether a large region has been freed since there last was none. A load, or a run of creates, frees nothing. */
    private boolean turnsOver;

    Placement(long capacityBytes, long slabBytes) {
        this.capacityBytes = capacityBytes;
        this.slabBytes = slabBytes;
    }

    /** Null if a new slab would be better. */
    @Nullable
    Range take(long length) {
        Range range = inShared.take(length);
        if (range != null) {
            return count(range);
        }
        // The oldest, so that each round of a cycle makes the choices that the first made.
        long most = largestSlabFor(length);
        for (Use use : uses.values()) {
            if (use.usedBytes == 0 && use.slab.size() >= length && use.slab.size() <= most) {
                return open(use, length);
            }
        }
        return turnsOver && !isSmall(length) ? takeLoosely(length) : null;
    }

    /** Fresh memory is slow, so sizes that keep changing settle for a slab that is too large while there is room. */
    private @Nullable Range takeLoosely(long length) {
        long leftForOthers = roomForNewSlab() - capacityBytes / KEPT_CLEAR;
        return smallestEmpty(length)
                .filter(use -> use.slab.size() <= Math.min(2 * length, leftForOthers))
                .map(use -> {
                    Range range = open(use, length);
                    use.hasGaps = true; // Or what it leaves over would keep small regions from sharing.
                    return range;
                })
                .orElse(null);
    }

    /** For when no slab can be made. */
    @Nullable
    Range takeAnywhere(long length) {
        Range range = inShared.take(length);
        if (range == null) {
            range = besideLarge.take(length);
        }
        if (range != null) {
            return count(range);
        }
        return smallestEmpty(length).map(use -> open(use, length)).orElse(null);
    }

    private Optional<Use> smallestEmpty(long length) {
        return empty().filter(use -> use.slab.size() >= length).min(Comparator.comparingLong(use -> use.slab.size()));
    }

    /** A multiple of the length, so that equal regions leave nothing over. It is 0 if not even one fits. */
    long newSlabSize(long length, long spareMemory) {
        long unmapped = capacityBytes - mappedBytes;
        // Empty slabs give way to a region, but not to mere spare room.
        long room = Math.min(spareMemory, unmapped >= length ? unmapped : roomForNewSlab());
        long wanted = isSmall(length) ? largestSlabFor(length) : length;
        return Math.min(wanted, room) / length * length;
    }

    Range takeFromNew(Slab slab, long length) {
        Use use = new Use(slab);
        uses.put(slab, use);
        mappedBytes += slab.size();
        return open(use, length);
    }

    /** For a slab that has regions already. */
    void adopt(Slab slab, List<Range> used, List<Range> gaps) {
        Use use = new Use(slab);
        uses.put(slab, use);
        mappedBytes += slab.size();
        use.shared = used.stream().allMatch(range -> isSmall(range.length()));
        use.hasGaps = gaps.size() > 1;
        used.forEach(this::count);
        gaps.forEach(freeRangesOf(use)::give);
    }

    void give(Range range, long nowNanos) {
        Use use = uses.get(range.slab());
        if (use == null || use.usedBytes == 0) {
            throw new IllegalStateException("freed twice: " + range.length() + " bytes at " + range.offset());
        }
        freeRangesOf(use).give(range);
        count(use, -range.length());
        use.hasGaps = true;
        turnsOver = usedBytes > smallBytes && (turnsOver || !isSmall(range.length()));
        if (use.usedBytes == 0) {
            freeRangesOf(use).remove(use.slab);
            use.emptiedAt = nowNanos;
        }
    }

    void removeEmpty(Slab slab) {
        uses.remove(slab);
        mappedBytes -= slab.size();
    }

    /** The one that has been empty for longest comes first. */
    List<Use> emptyByAge() {
        return empty().sorted(Comparator.comparingLong(use -> use.emptiedAt)).toList();
    }

    Allocator.Usage usage() {
        long largest = Math.max(Math.max(inShared.largest(), besideLarge.largest()), roomForNewSlab());
        return new Allocator.Usage(capacityBytes, mappedBytes, usedBytes, largest, uses.size());
    }

    long capacityFor(List<Long> lengths) {
        long bytes = capacityBytes - roomForNewSlab();
        long largest = 0;
        long sharing = smallBytes;
        for (long length : lengths) {
            bytes += length;
            largest = Math.max(largest, length);
            sharing += length <= slabBytes / 2 ? length : 0;
        }
        // The newest shared slab may have grown beyond the twentieth, and yet be of no use to a larger region.
        bytes += Math.min(Math.min(largest, slabBytes), sharing / 2);
        return bytes + bytes / (LEFT_OVER - 1) + Slab.PAGE_BYTES;
    }

    private boolean isSmall(long length) {
        return length <= Math.min(capacityBytes / SMALL, slabBytes / 2);
    }

    private long largestSlabFor(long length) {
        if (!isSmall(length)) {
            return length + Math.max(0, capacityBytes / LEFT_OVER_BY_LARGE - leftOverBytes());
        }
        long allowed = capacityBytes / LEFT_OVER - leftOverBytes();
        // Once small regions have filled a slab of any size, less than the largest of them is left over.
        long spare = allowed >= Math.max(largestSmall, length)
                ? Math.max(Math.min(allowed, capacityBytes / SMALL), smallBytes / 2)
                : allowed;
        return Math.min(length + Math.max(0, spare), slabBytes);
    }

    /** Slabs with gaps from deletes are left out: with those counted, a busy broker would make a slab for each region. */
    private long leftOverBytes() {
        long bytes = 0;
        for (Use use : uses.values()) {
            bytes += use.hasGaps ? 0 : use.freeBytes();
        }
        return bytes;
    }

    long roomForNewSlab() {
        return capacityBytes - mappedBytes + empty().mapToLong(Use::freeBytes).sum();
    }

    private Stream<Use> empty() {
        return uses.values().stream().filter(use -> use.usedBytes == 0);
    }

    private Range open(Use empty, long length) {
        Slab slab = empty.slab;
        empty.shared = isSmall(length);
        empty.hasGaps = false;
        if (slab.size() > length) {
            freeRangesOf(empty).give(new Range(slab, length, slab.size() - length));
        }
        return count(new Range(slab, 0, length));
    }

    private FreeRanges freeRangesOf(Use use) {
        return use.shared ? inShared : besideLarge;
    }

    private Range count(Range taken) {
        count(requireNonNull(uses.get(taken.slab())), taken.length());
        return taken;
    }

    private void count(Use use, long change) {
        use.usedBytes += change;
        usedBytes += change;
        smallBytes += isSmall(Math.abs(change)) ? change : 0;
        largestSmall = smallBytes == 0 ? 0 : Math.max(largestSmall, isSmall(change) ? change : 0);
    }
}
