package dev.boltmem.rdma.process;

import dev.boltmem.platform.SharedMemory;
import dev.boltmem.platform.VerbsDevice;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** A slab in the link process, and the MRs of as many of its extents as could be registered. */
final class MappedSlab implements MessagePlan.Placement {
    final SharedMemory memory;
    /** In order from the slab's start. */
    final List<VerbsDevice.MemoryRegion> extents = new ArrayList<>();

    private final long extentBytes;
    private final Consumer<IOException> onRefusal;
    private boolean refused;

    MappedSlab(SharedMemory memory, long extentBytes, Consumer<IOException> onRefusal) {
        this.onRefusal = onRefusal;
        this.memory = memory;
        this.extentBytes = extentBytes;
    }

    @Override
    public long registeredBytesAt(long address) {
        int index = indexOf(address);
        return !refused && index < extents.size()
                ? extents.get(index).address() + extents.get(index).length() - address
                : 0;
    }

    /** Its MRs stay, since requests may be posted on them. */
    void stageFromNowOn(IOException refusal) {
        refused = true;
        onRefusal.accept(refusal);
    }

    long lkeyAt(long address) {
        return extents.get(indexOf(address)).lkey();
    }

    private int indexOf(long address) {
        return (int) ((address - memory.address()) / extentBytes);
    }
}
