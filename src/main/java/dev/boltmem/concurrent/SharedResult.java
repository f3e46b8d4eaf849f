package dev.boltmem.concurrent;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs some work once for all who ask before it starts. So it takes one place in a queue, and no result is stale. */
public final class SharedResult<T> {
    private final Executor thread;
    private final Supplier<T> work;
    private @Nullable CompletableFuture<T> queued;

    public SharedResult(Executor thread, Supplier<T> work) {
        this.thread = thread;
        this.work = work;
    }

    public synchronized CompletableFuture<T> get() {
        if (queued == null) {
            queued = Futures.supply(thread, this::run);
        }
        return queued.copy();
    }

    private T run() {
        synchronized (this) {
            queued = null;
        }
        return work.get();
    }
}
