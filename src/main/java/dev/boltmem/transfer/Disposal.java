package dev.boltmem.transfer;

import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.Waits;
import java.util.function.BooleanSupplier;

/** Removes a destination that a transfer made and could not fill. */
record Disposal(Regions regions, Waits waits) {
    void remove(Region region, BooleanSupplier stillWanted) {
        if (stillWanted.getAsBoolean()) {
            waits.mourn(region);
            regions.end(region, "the transfer that made it failed", stillWanted);
        }
    }
}
