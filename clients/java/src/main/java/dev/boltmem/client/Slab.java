package dev.boltmem.client;

import java.util.function.Supplier;

/** A slab's one mapping in this process, made on first use. Its users are the table and the holds in it. */
final class Slab {
    private static final long MAP_FAILED = -1;

    final Users users = new Users(this::unmap);
    private final Abi abi;
    private long address;
    private long size;

    Slab(Abi abi) {
        this.abi = abi;
    }

    /** {@code fetch} asks the broker for the descriptor. */
    synchronized long address(Supplier<Frames.Frame> fetch) {
        if (address == 0) {
            map(fetch.get());
        }
        return address;
    }

    private void map(Frames.Frame reply) {
        if (reply.descriptor() < 0) {
            throw new BoltmemException(
                    "The slab's descriptor did not arrive: this process has too many open files. Raise ulimit -n.");
        }
        try {
            size = reply.body().number("size");
            // Populating saves a fault for each page.
            long mapped =
                    Libc.mmap(0, size, Abi.PROT_READ_WRITE, Abi.MAP_SHARED | abi.mapPopulate(), reply.descriptor(), 0);
            if (mapped == MAP_FAILED) {
                throw new BoltmemException(
                        "Cannot map " + size + " bytes of shared memory: " + Libc.strerror(Libc.errno()) + ".");
            }
            address = mapped;
        } finally {
            Libc.close(reply.descriptor());
        }
    }

    private synchronized void unmap() {
        if (address != 0) {
            Libc.munmap(address, size);
        }
    }
}
