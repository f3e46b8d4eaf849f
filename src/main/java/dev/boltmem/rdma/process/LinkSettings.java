package dev.boltmem.rdma.process;

import dev.boltmem.common.Sizes;
import org.jspecify.annotations.Nullable;

/**
 * How a link process works its port. A null stands for the default, which depends on the device.
 *
 * @param windowBytes how much may be in flight in each direction, if the device grants it
 * @param extentBytes the size of a slab's MRs: a power of two, so that none crosses a multiple of 4 GiB
 * @param drainPosted whether a Thunderbolt queue pair is cleared by a move to ERR, and not by destroying it
 */
public record LinkSettings(
        String library,
        int messageBytes,
        @Nullable Long windowBytes,
        long extentBytes,
        @Nullable Long maxMrs,
        long maxWiredBytes,
        long stallTimeoutMs,
        long keepAliveMs,
        long quietTimeMs,
        boolean drainPosted) {

    /** How long the kernel may take to end a process that has so much registered, before it counts as stuck. */
    public static long exitTimeoutMs(long registeredBytes) {
        return 5000 + 300 * registeredBytes / Sizes.GIB;
    }

    /** How long a process may take to leave in order. */
    public long teardownTimeoutMs(long registeredBytes) {
        return quietTimeMs + exitTimeoutMs(registeredBytes);
    }
}
