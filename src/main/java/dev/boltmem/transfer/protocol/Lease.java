package dev.boltmem.transfer.protocol;

import dev.boltmem.common.Problem;
import dev.boltmem.region.Description;
import dev.boltmem.region.NewRegion;
import org.jspecify.annotations.Nullable;

/** A source region that is held for one transfer. The first release does not say whether it is sealed. */
public record Lease(
        long number,
        String regionId,
        @Nullable String regionName,
        Description description,
        @Nullable Boolean sealed,
        @Nullable Excerpt excerpt) {
    /** A destination may be made from what a peer says here. If that is wrong, the fault is the peer's. */
    public Lease {
        Problem.required("description", description);
        Description.of(description.size(), description.dtype(), description.shape(), description.labels());
        if (regionName != null) {
            NewRegion.checkName(regionName);
        }
    }

    /** What a peer's lease takes here beyond its record. */
    public long heapBytes() {
        return description.heapBytes() + (excerpt == null ? 0 : excerpt.bytes().length);
    }
}
