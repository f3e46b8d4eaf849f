package dev.boltmem.region;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Limits;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The live regions, by id, name, age, owner and expiry. Not thread-safe. */
final class Catalog {
    private final Budget heap = new Budget(
            "Regions and their labels", Limits.REGION_RECORD_BYTES, "Delete some, use fewer or shorter labels");
    private final Map<String, Region> byRef = new HashMap<>();
    private final NavigableMap<Long, Region> bySequence = new TreeMap<>();
    private final Map<Owner, Set<Region>> byOwner = new HashMap<>();
    private final NavigableSet<Region> byExpiry = new TreeSet<>(Comparator.comparingLong(
                    (Region region) -> requireNonNull(region.expiry()).atNanos())
            .thenComparingLong(Region::sequence));

    @Nullable
    Region get(String ref) {
        return byRef.get(ref);
    }

    int size() {
        return bySequence.size();
    }

    Collection<Region> madeAfter(long sequence) {
        return bySequence.tailMap(sequence, false).values();
    }

    /** Newest first. */
    Collection<Region> madeBefore(long sequence) {
        return bySequence.headMap(sequence, false).descendingMap().values();
    }

    List<Region> ownedBy(Owner owner) {
        return List.copyOf(byOwner.getOrDefault(owner, Set.of()));
    }

    @Nullable
    Region nextToExpire() {
        return byExpiry.isEmpty() ? null : byExpiry.first();
    }

    /** Refuses a region for which the heap has no room. */
    void add(Region region) {
        region.register(heap);
        byRef.put(region.id(), region);
        byRef.put(region.ref(), region);
        bySequence.put(region.sequence(), region);
        Owner owner = region.owner();
        if (owner != null) {
            byOwner.computeIfAbsent(owner, first -> new HashSet<>()).add(region);
        }
    }

    void remove(Region region) {
        byRef.remove(region.id());
        byRef.remove(region.ref());
        bySequence.remove(region.sequence());
        unlistOwner(region);
        unlistExpiry(region);
    }

    void setExpiry(Region region, Region.Expiry expiry) {
        unlistExpiry(region);
        region.setExpiry(expiry);
        byExpiry.add(region);
    }

    void disown(Region region) {
        unlistOwner(region);
        region.disown();
    }

    private void unlistExpiry(Region region) {
        if (region.expiry() != null) {
            byExpiry.remove(region);
        }
    }

    private void unlistOwner(Region region) {
        Set<Region> owned = byOwner.get(region.owner());
        if (owned != null && owned.remove(region) && owned.isEmpty()) {
            byOwner.remove(region.owner());
        }
    }
}
