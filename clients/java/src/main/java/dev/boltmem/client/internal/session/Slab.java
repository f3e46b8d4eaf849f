package dev.boltmem.client.internal.session;

import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.internal.concurrent.Users;
import dev.boltmem.client.internal.os.Abi;
import dev.boltmem.client.internal.os.Libc;
import java.util.function.Supplier;

/** A slab's one mapping in this process, made on first use. Its users are the table and the holds in it. */
final class Slab {
    private static final long MAP_FAILED = -1;
    private static final long HUGE_PAGE = 2 << 20;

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
            address = mapForHugePages(reply.descriptor());
        } finally {
            Libc.close(reply.descriptor());
        }
    }

    /** A slab's huge pages are mapped whole only at a multiple of their size, which a larger mapping first finds. */
    private long mapForHugePages(int descriptor) {
        long room = checked(Libc.mmap(0, size + HUGE_PAGE, Abi.PROT_NONE, abi.mapAnonymous() | Abi.MAP_PRIVATE, -1, 0));
        long lead = -room & (HUGE_PAGE - 1);
        // Populating saves a fault for each page.
        int flags = Abi.MAP_SHARED | Abi.MAP_FIXED | abi.mapPopulate();
        try {
            checked(Libc.mmap(room + lead, size, Abi.PROT_READ_WRITE, flags, descriptor, 0));
        } catch (BoltmemException refused) {
            Libc.munmap(room, size + HUGE_PAGE);
            throw refused;
        }
        if (lead > 0) {
            Libc.munmap(room, lead);
        }
        Libc.munmap(room + lead + size, HUGE_PAGE - lead);
        return room + lead;
    }

    private long checked(long mapped) {
        if (mapped == MAP_FAILED) {
            throw new BoltmemException(
                    "Cannot map " + size + " bytes of shared memory: " + Libc.strerror(Libc.errno()) + ".");
        }
        return mapped;
    }

    private synchronized void unmap() {
        if (address != 0) {
            Libc.munmap(address, size);
        }
    }
}
