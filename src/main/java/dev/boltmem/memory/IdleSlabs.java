package dev.boltmem.memory;

import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.SharedResult;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;

/** Gives empty slabs back to the system, on a thread of its own, since that waits for link processes. */
public final class IdleSlabs implements AutoCloseable {
    private static final long CHECK_MS = 1000;

    private final Allocator allocator;
    private final ScratchPool scratch;
    private final Duration timeout;
    // At most one check and one trim are queued.
    private final ExecutorService thread = Threads.pool("idle-slabs", 1, 2);
    private final Counter idleBytes;
    private final SharedResult<Allocator.ReleasedSlabs> trim;
    private final Timers.Scheduled checks;
    private CompletableFuture<?> lastCheck = CompletableFuture.completedFuture(null);

    public IdleSlabs(Allocator allocator, ScratchPool scratch, Duration timeout, Timers timers, MeterRegistry meters) {
        this.scratch = scratch;
        this.allocator = allocator;
        this.timeout = timeout;
        idleBytes = released(meters, "idle");
        Counter trimmedBytes = released(meters, "trim");
        trim = new SharedResult<>(
                thread, () -> counted(trimmedBytes, allocator.releaseEmpty(), scratch.releaseIdle(Duration.ZERO)));
        checks = timers.every(CHECK_MS, this::check);
    }

    private static Counter released(MeterRegistry meters, String reason) {
        return Counter.builder("boltmem.memory.released")
                .description("Empty slabs given back to the system")
                .baseUnit("bytes")
                .tag("reason", reason)
                .register(meters);
    }

    private synchronized void check() {
        if (lastCheck.isDone() && (allocator.hasIdleSlab(timeout) || scratch.isIdle(timeout))) {
            lastCheck = Futures.supply(
                    thread, () -> counted(idleBytes, allocator.releaseIdle(timeout), scratch.releaseIdle(timeout)));
        }
    }

    /** Releases every empty slab now. Callers who come before it has begun share one answer. */
    public CompletableFuture<Allocator.ReleasedSlabs> trim() {
        return trim.get();
    }

    private static Allocator.ReleasedSlabs counted(
            Counter counter, Allocator.ReleasedSlabs ofRegions, Allocator.ReleasedSlabs ofRelays) {
        Allocator.ReleasedSlabs released =
                new Allocator.ReleasedSlabs(ofRegions.slabs() + ofRelays.slabs(), ofRegions.bytes() + ofRelays.bytes());
        counter.increment((double) released.bytes());
        return released;
    }

    @Override
    public void close() {
        checks.cancel();
        thread.shutdown();
    }
}
