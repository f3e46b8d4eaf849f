package dev.boltmem.transfer.relay;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.ScratchPool;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Holds;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;

/**
 * Gives each path to a source a few buffers, and makes further batches wait for one. A batch then waits only for those
 * on a shorter path, so relays in a ring cannot deadlock, and a source that stalls holds up no other.
 */
public final class Buffers implements AutoCloseable {
    private static final int PER_PATH = 8;
    private static final int MAX_BATCHES = Limits.PEERS * RelayLink.MAX_WINDOW;

    private static final class Path {
        final Deque<CompletableFuture<Void>> waiting = new ArrayDeque<>();
        int inUse;
    }

    private final ScratchPool pool;
    private final Holds holds;
    private final Map<List<String>, Path> paths = new HashMap<>();
    // A buffer may need a new slab, which the thread that reads a peer's messages cannot wait for.
    private final ExecutorService thread = Threads.pool("relay", 1, MAX_BATCHES);
    private int batches;

    public Buffers(ScratchPool pool, Holds holds, MeterRegistry meters) {
        Gauge.builder("boltmem.relay.buffers", pool::bytes)
                .description("Memory for relayed batches, which is outside the capacity")
                .baseUnit("bytes")
                .register(meters);
        this.pool = pool;
        this.holds = holds;
    }

    /** The buffer is free again when its last hold ends. */
    CompletableFuture<Hold> take(List<String> hops, long bytes, Holder holder) {
        return awaitTurn(hops).thenCompose(turn -> {
            CompletableFuture<Range> buffer = Futures.supply(thread, pool::take);
            Futures.then(buffer, taken -> {}, none -> endTurn(hops));
            return buffer.thenApply(range -> holds.external("scratch", range, bytes, holder, () -> {
                pool.give(range);
                endTurn(hops);
            }));
        });
    }

    private synchronized CompletableFuture<Void> awaitTurn(List<String> hops) {
        if (batches == MAX_BATCHES) {
            throw Problem.of(Code.NO_ROOM, "It is relaying %d batches, which is the limit.", MAX_BATCHES);
        }
        batches++;
        Path path = paths.computeIfAbsent(hops, first -> new Path());
        if (path.inUse < PER_PATH) {
            path.inUse++;
            return CompletableFuture.completedFuture(null);
        }
        path.waiting.add(new CompletableFuture<>());
        return path.waiting.getLast();
    }

    private void endTurn(List<String> hops) {
        CompletableFuture<Void> next;
        synchronized (this) {
            batches--;
            Path path = requireNonNull(paths.get(hops));
            next = path.waiting.poll();
            if (next == null && --path.inUse == 0) {
                paths.remove(hops);
            }
        }
        if (next != null) {
            next.complete(null);
        }
    }

    @Override
    public void close() {
        thread.shutdown();
    }
}
