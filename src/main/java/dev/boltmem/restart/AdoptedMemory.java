package dev.boltmem.restart;

import dev.boltmem.cache.PrefixCache;
import dev.boltmem.cache.SavedEntry;
import dev.boltmem.common.Sizes;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Slab;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Regions;
import dev.boltmem.region.SavedRegion;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Holds all that is in an adopted slab, for as long as a process from before the restart may have a view in it. */
final class AdoptedMemory {
    private static final Holder EARLIER = new Holder("restart", "(processes from before it)", null);

    private final Allocator allocator;
    private final Regions regions;
    private final Holds holds;
    private final PrefixCache cache;
    private final Map<String, Hold> regionHolds = new HashMap<>();
    private final Map<String, Runnable> releases = new HashMap<>();
    private final Map<String, Integer> users = new HashMap<>();

    AdoptedMemory(Allocator allocator, Regions regions, Holds holds, PrefixCache cache) {
        this.allocator = allocator;
        this.regions = regions;
        this.holds = holds;
        this.cache = cache;
    }

    synchronized void adoptRegions(Slab slab, List<SavedRegion> saved) {
        List<Range> ranges = saved.stream()
                .map(each -> new Range(
                        slab, each.offset(), Sizes.roundUp(each.description().size(), Slab.PAGE_BYTES)))
                .toList();
        allocator.adopt(slab, ranges);
        for (int i = 0; i < saved.size(); i++) {
            regionHolds.put(saved.get(i).id(), regions.adopt(saved.get(i), ranges.get(i), EARLIER));
        }
        releases.put(
                slab.id(),
                () -> saved.forEach(each ->
                        Objects.requireNonNull(regionHolds.remove(each.id())).close()));
    }

    boolean hasRoomForEntries(long slabBytes) {
        return slabBytes <= Math.min(cache.roomBytes(), allocator.lendableBytes());
    }

    synchronized void adoptEntries(Slab slab, List<SavedEntry> saved) {
        releases.put(slab.id(), cache.adopt(allocator.addLent(slab), saved));
    }

    synchronized @Nullable Hold holdAgain(String regionId, Holder holder) {
        Hold hold = regionHolds.get(regionId);
        return hold == null ? null : holds.share(hold, holder);
    }

    synchronized Runnable addUserOfAll() {
        return addUser(Set.copyOf(releases.keySet()));
    }

    /** Keeps those slabs' memory from reuse until the result is run. */
    synchronized Runnable addUser(Set<String> slabs) {
        slabs.forEach(slab -> users.merge(slab, 1, Integer::sum));
        return () -> slabs.forEach(this::removeUser);
    }

    private synchronized void removeUser(String slab) {
        if (users.computeIfPresent(slab, (same, count) -> count == 1 ? null : count - 1) == null) {
            Objects.requireNonNullElse(releases.remove(slab), () -> {}).run();
        }
    }
}
