package dev.boltmem.rdma.process;

/**
 * How a link process works its port.
 *
 * @param windowBytes how much may be in flight in each direction, if the device grants it
 * @param extentBytes the size of a slab's MRs: a power of two, so that none crosses a multiple of 4 GiB
 */
public record LinkSettings(
        String library, long windowBytes, long extentBytes, long maxMrs, long stallTimeoutMs, long keepAliveMs) {}
