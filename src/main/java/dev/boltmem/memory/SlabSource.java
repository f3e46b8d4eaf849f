package dev.boltmem.memory;

import dev.boltmem.platform.MemoryHeadroom;

/** Where the allocator gets its slabs, and gives them back. */
public interface SlabSource {
    /** The largest slab that the machine can spare now. */
    MemoryHeadroom.Room spareMemory();

    /** May take seconds. Throws a {@code no_room} problem if the system refuses. */
    Slab create(long size);

    void retire(Slab slab);
}
