package dev.boltmem.peer;

import dev.boltmem.region.Hold;
import org.jspecify.annotations.Nullable;

/** The regions that transfers may read from this node. */
public interface Sources {
    /** Holds a lease's region for one batch. {@code reader} is null for this node itself. */
    Hold pin(@Nullable Peer reader, long lease);
}
