package dev.boltmem.link;

import dev.boltmem.region.Hold;

/** The regions that transfers may read from this node. */
public interface Sources {
    /** Holds a lease's region for one batch. */
    Hold pin(long lease);
}
