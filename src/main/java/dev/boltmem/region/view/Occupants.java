package dev.boltmem.region.view;

import dev.boltmem.common.Limits;
import dev.boltmem.memory.Occupant;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import java.util.ArrayList;
import java.util.List;

/** Lists the regions that have memory, so that a refusal can name what is in the way. */
public final class Occupants {
    private Occupants() {}

    public static List<Occupant> of(Regions regions, Holds holds) {
        List<Occupant> occupants = new ArrayList<>();
        for (Region live : regions.list(any -> true, null, Limits.REGIONS).regions()) {
            occupants.add(new Occupant(live.range(), live.ref(), null));
        }
        for (Hold hold : holds.oneForEachDrainingRegion()) {
            occupants.add(new Occupant(hold.region().range(), hold.region().ref(), describe(hold.holder())));
        }
        return occupants;
    }

    private static String describe(Holder holder) {
        return holder.pid() != null ? "process " + holder.pid() : holder.kind() + " " + holder.id();
    }
}
