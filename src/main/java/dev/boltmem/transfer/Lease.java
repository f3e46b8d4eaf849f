package dev.boltmem.transfer;

import dev.boltmem.region.Description;
import org.jspecify.annotations.Nullable;

/** A source region that is held for one transfer.  */
record Lease(long number, String regionId, @Nullable String regionName, Description description) {}
