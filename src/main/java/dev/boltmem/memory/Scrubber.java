package dev.boltmem.memory;

import dev.boltmem.concurrent.Threads;

/** Zeroes freed pages while the allocator is quiet, so that the next create need not. */
public final class Scrubber implements AutoCloseable {
    private static final long QUIET_MS = 200;

    private final Thread thread;

    public Scrubber(Allocator allocator) {
        thread = Threads.start("scrubber", () -> {
            long seen = allocator.changes();
            while (Threads.sleep(QUIET_MS)) {
                scrubWhileUnchanged(allocator, seen);
                seen = allocator.changes();
            }
        });
    }

    private static void scrubWhileUnchanged(Allocator allocator, long changes) {
        for (Slab slab : allocator.slabs()) {
            boolean more = true;
            while (more && allocator.changes() == changes) {
                more = slab.dirtyPages().scrubSome();
            }
        }
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}
