package dev.boltmem.web;

import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/**
 * Runs calls that are quick as a rule but can all block at once, as creates do behind a new slab. A few run on the
 * server's threads, which is fastest. The rest queue, so that health checks and other calls still find a thread.
 */
public final class BlockingCalls {
    private static final int ON_SERVER_THREADS = 32;
    /** Above the number of HTTP connections. */
    private static final int MAX_QUEUED = 32_768;

    private final Semaphore serverThreads = new Semaphore(ON_SERVER_THREADS);
    private final ExecutorService queue;

    public BlockingCalls(String name) {
        queue = Threads.pool(name, 4, MAX_QUEUED);
    }

    /** Returns what a controller returns: the call's result, or a future of it. */
    public Object run(Supplier<Object> call) {
        if (!serverThreads.tryAcquire()) {
            return Futures.reply(Futures.supply(queue, call));
        }
        try {
            return call.get();
        } finally {
            serverThreads.release();
        }
    }
}
