package dev.boltmem.rdma.process;

import dev.boltmem.platform.SharedMemory;
import dev.boltmem.platform.VerbsDevice;
import java.util.ArrayList;
import java.util.List;

/** A slab in the link process, and the MRs of as many of its extents as could be registered. */
final class MappedSlab implements MessagePlan.Placement {
    final SharedMemory memory;
    /** In order from the slab's start. */
    final List<VerbsDevice.MemoryRegion> extents = new ArrayList<>();

    private final long extentBytes;

    MappedSlab(SharedMemory memory, long extentBytes) {
        this.memory = memory;
        this.extentBytes = extentBytes;
    }

    @Override
    public long registeredBytesAt(long address) {
        int index = indexOf(address);
        return index < extents.size()
                ? extents.get(index).address() + extents.get(index).length() - address
                : 0;
    }

    long lkeyAt(long address) {
        return extents.get(indexOf(address)).lkey();
    }

    private int indexOf(long address) {
        return (int) ((address - memory.address()) / extentBytes);
    }
}
