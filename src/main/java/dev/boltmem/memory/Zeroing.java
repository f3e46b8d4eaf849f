package dev.boltmem.memory;

import dev.boltmem.common.Sizes;
import dev.boltmem.platform.RawMemory;
import java.util.stream.LongStream;

/** Zeroes memory that a caller is waiting for. One core cannot use all of the memory's bandwidth, so several work. */
final class Zeroing {
    private static final long STEP_BYTES = 2 * Sizes.MIB;
    private static final long MIN_SHARED_BYTES = 4 * STEP_BYTES;

    private Zeroing() {}

    static void zero(long address, long size) {
        if (size < MIN_SHARED_BYTES) {
            RawMemory.zero(address, size);
            return;
        }
        LongStream.range(0, (size + STEP_BYTES - 1) / STEP_BYTES)
                .parallel()
                .map(step -> step * STEP_BYTES)
                .forEach(offset -> RawMemory.zero(address + offset, Math.min(STEP_BYTES, size - offset)));
    }
}
