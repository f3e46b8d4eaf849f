package dev.boltmem.transfer;

import dev.boltmem.common.Problem;
import dev.boltmem.region.Description;
import dev.boltmem.region.NewRegion;
import org.jspecify.annotations.Nullable;

/** A source region that is held for one transfer.  */
record Lease(long number, String regionId, @Nullable String regionName, Description description) {
    /** A destination may be made from what a peer says here. If that is wrong, the fault is the peer's. */
    Lease {
        Problem.required("description", description);
        Description.of(description.size(), description.dtype(), description.shape(), description.labels());
        if (regionName != null) {
            NewRegion.checkName(regionName);
        }
    }
}
