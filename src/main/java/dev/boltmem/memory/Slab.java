package dev.boltmem.memory;

import dev.boltmem.common.Sizes;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.SharedMemory;

/** One shared-memory object, mapped and registered once, then reused. */
public final class Slab {
    /** Apple's page size. Regions and slabs are multiples of it on every platform. */
    public static final long PAGE_BYTES = 16 * Sizes.KIB;

    private final String id;
    private final long sequence;
    private final long size;
    private final SharedMemory memory;
    private final DirtyPages dirtyPages;
    private final boolean adopted;

    public Slab(String id, long sequence, SharedMemory memory) {
        this(id, sequence, memory.size(), memory, false);
    }

    Slab(String id, long sequence, long size, SharedMemory memory, boolean adopted) {
        this.adopted = adopted;
        this.id = id;
        this.sequence = sequence;
        this.size = size;
        this.memory = memory;
        this.dirtyPages = new DirtyPages(memory.address());
    }

    public String id() {
        return id;
    }

    /** Whether an earlier broker made it, so that it was in use before this one registered it. */
    public boolean isAdopted() {
        return adopted;
    }

    long sequence() {
        return sequence;
    }

    public long address() {
        return memory.address();
    }

    public long size() {
        return size;
    }

    public Descriptor descriptor() {
        return memory.descriptor();
    }

    public SharedMemory memory() {
        return memory;
    }

    DirtyPages dirtyPages() {
        return dirtyPages;
    }

    void unmap() {
        dirtyPages.forget();
        memory.close();
    }
}
