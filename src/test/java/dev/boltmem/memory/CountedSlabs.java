package dev.boltmem.memory;

import dev.boltmem.platform.MemoryHeadroom;
import dev.boltmem.platform.SharedMemory;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Slabs of any size that cost nothing, and are counted. They have no bytes, so ask for none to be zeroed. */
final class CountedSlabs implements SlabSource {
    private static final SharedMemory ONE_PAGE = onePage();

    long spareBytes = Long.MAX_VALUE;
    Runnable beforeCreate = () -> {};
    int made;
    long madeBytes;
    int mostAtOnce;
    private int retired;

    private static SharedMemory onePage() {
        try {
            return SharedMemory.create(Slab.PAGE_BYTES);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public MemoryHeadroom.Room spareMemory() {
        return new MemoryHeadroom.Room(spareBytes, "the test");
    }

    @Override
    public Slab create(long size) {
        beforeCreate.run();
        made++;
        madeBytes += size;
        mostAtOnce = Math.max(mostAtOnce, made - retired);
        return new Slab("s" + made, made, size, ONE_PAGE, false);
    }

    @Override
    public void retire(Slab slab) {
        retired++;
    }
}
