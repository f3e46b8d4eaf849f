package dev.boltmem.broadcast;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.transfer.schedule.Dispatchers;
import java.util.concurrent.CompletableFuture;

/** The waits of one delivery, which end with a problem once its broadcast is cancelled. */
final class Cancellation {
    private final CompletableFuture<Void> cancelled = new CompletableFuture<>();

    void cancel() {
        cancelled.complete(null);
    }

    /** For something that has a deadline of its own. */
    <T> T await(CompletableFuture<T> future) {
        while (!Threads.awaitEnd(future, Dispatchers.CHECK_PERIOD_MS)) {
            check();
        }
        return Futures.join(future);
    }

    void pause(long durationMs) {
        Threads.awaitEnd(cancelled, durationMs);
        check();
    }

    void check() {
        if (cancelled.isDone()) {
            throw Problem.of(Code.TRANSFER_CANCELLED, "The broadcast was cancelled.");
        }
    }
}
