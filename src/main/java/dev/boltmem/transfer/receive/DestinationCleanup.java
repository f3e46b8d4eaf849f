package dev.boltmem.transfer.receive;

import dev.boltmem.common.Limits;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.Waits;
import dev.boltmem.transfer.protocol.Order;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;

/** Removes a destination that a transfer made and could not fill. */
public final class DestinationCleanup {
    private final Regions regions;
    private final Waits waits;
    /** For each name that was removed, the signal of the transfer that had made it. */
    private final Map<String, Long> firstSignals = new LinkedHashMap<>();

    public DestinationCleanup(Regions regions, Waits waits) {
        this.regions = regions;
        this.waits = waits;
    }

    void remove(Region region, long makersSignal, BooleanSupplier stillWanted) {
        if (stillWanted.getAsBoolean()) {
            remember(region.ref(), makersSignal);
            waits.addTombstone(region);
            regions.end(region, "the transfer that made it failed", stillWanted);
        }
    }

    private synchronized void remember(String name, long firstSignal) {
        firstSignals.remove(name);
        firstSignals.put(name, firstSignal);
        if (firstSignals.size() > Limits.WAITERS) {
            firstSignals.remove(firstSignals.keySet().iterator().next());
        }
    }

    /**
     * A producer that has not yet seen a failure goes on to its next layer. Making the region anew for that one would
     * raise the signal over layers that are missing, so it is refused; starting again from the first is not.
     */
    void checkMayMake(String name, Order order) {
        Long firstSignal;
        synchronized (this) {
            firstSignal = firstSignals.get(name);
        }
        if (firstSignal != null
                && order.segments() != null
                && (order.signal() == null ? order.seal() : order.signal() > firstSignal)) {
            waits.checkTombstone(name);
        }
    }
}
