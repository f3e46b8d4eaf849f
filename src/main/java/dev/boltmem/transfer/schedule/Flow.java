package dev.boltmem.transfer.schedule;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.region.Hold;
import dev.boltmem.transfer.protocol.Segments;
import io.micrometer.core.instrument.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Segments on their way from one leased source into one held destination. Only serial tasks touch it. */
public final class Flow {
    final Route route;
    final long timeoutMs;

    private final long lease;
    private final Hold destination;
    private final BatchSplitter splitter;
    private final long bytes;
    private final Clock clock;
    private final Map<Batch, Link> inFlight = new HashMap<>();
    private final CompletableFuture<Void> allAsked = new CompletableFuture<>();
    private final CompletableFuture<Void> over = new CompletableFuture<>();
    private boolean indivisible;
    private @Nullable Problem failure;
    private long bytesDone;
    private volatile long lastProgressNanos;

    public Flow(Route route, long lease, Segments segments, Hold destination, long timeoutMs, Clock clock) {
        this.route = route;
        this.lease = lease;
        this.destination = destination;
        this.timeoutMs = timeoutMs;
        this.clock = clock;
        splitter = new BatchSplitter(segments);
        bytes = segments.bytes();
        progressed();
    }

    /** For a copy that reads what it writes, which is right only as one batch. */
    public void keepWhole() {
        indivisible = true;
    }

    /** For bytes that came with the lease. It then ends with no batch. */
    public void markCopied() {
        bytesDone = bytes;
        allAsked.complete(null);
    }

    boolean wantsBatch() {
        return failure == null && bytesDone < bytes && !splitter.isExhausted();
    }

    boolean isFetching() {
        return !inFlight.isEmpty();
    }

    Batch nextBatch(Link link) {
        Link.BatchLimit batchLimit =
                indivisible ? new Link.BatchLimit(Long.MAX_VALUE, Limits.SEGMENTS) : link.batchLimit(bytes);
        if (link.transport() == Transport.TCP) {
            // Its sender pays more for scattered reads than its receiver for scattered writes.
            splitter.preferSourceOrder();
        }
        Batch batch = new Batch(lease, destination, splitter.next(batchLimit), this::progressed);
        inFlight.put(batch, link);
        route.used(link);
        if (splitter.isExhausted()) {
            allAsked.complete(null);
        }
        return batch;
    }

    void settled(Batch batch, @Nullable Problem problem) {
        Link link = requireNonNull(inFlight.remove(batch));
        if (problem == null) {
            bytesDone += batch.bytes();
            route.batchSucceeded();
            progressed();
        } else if (route.survives(link, problem)) {
            splitter.putBack(batch.pieces());
        } else {
            stop(problem);
        }
    }

    /** The first reason stays. The flow is over when its batches have settled, so no byte lands after its end. */
    void stop(Problem why) {
        if (failure == null) {
            failure = why;
            List.copyOf(inFlight.keySet()).forEach(batch -> batch.unwanted().complete(null));
        }
    }

    boolean canEnd() {
        return !isFetching() && (failure != null || bytesDone == bytes);
    }

    void end() {
        if (failure == null) {
            over.complete(null);
        } else {
            over.completeExceptionally(failure);
        }
    }

    /** Completes when every byte has been in a batch. */
    public CompletableFuture<Void> allAsked() {
        return allAsked;
    }

    /** Completes in a serial task, once no more bytes can land. */
    public CompletableFuture<Void> over() {
        return over;
    }

    public long bytesDone() {
        return bytesDone;
    }

    void progressed() {
        lastProgressNanos = clock.monotonicTime();
    }

    long lastProgressNanos() {
        return lastProgressNanos;
    }
}
