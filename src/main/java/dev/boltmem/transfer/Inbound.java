package dev.boltmem.transfer;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.peer.Batch;
import dev.boltmem.peer.Link;
import dev.boltmem.peer.Peer;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Region;
import io.micrometer.core.instrument.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One transfer at its destination's node, from its order to its end. Only the receiver's serial tasks touch it. */
final class Inbound {
    /** What the order resolved to. The source's peer is null for this node. */
    record Plan(@Nullable Peer sourcePeer, Lease lease, Segments segments, Hold destination, boolean madeDestination) {}

    final Order order;
    /** The node that accepted the transfer; null for this one. */
    final @Nullable Peer origin;

    private final Consumer<Report> reports;
    private final Clock clock;
    private final Map<Batch, Link> inFlight = new HashMap<>();
    private @Nullable Plan plan;
    private @Nullable Route route;
    private @Nullable Cutter cutter;
    private @Nullable Problem failure;
    private long bytes;
    private long bytesDone;
    private long bytesReported;
    private volatile long lastProgressNanos;

    Inbound(Order order, @Nullable Peer origin, Consumer<Report> reports, Clock clock) {
        this.order = order;
        this.origin = origin;
        this.reports = reports;
        this.clock = clock;
    }

    void prepare(Plan resolved, Route chosen) {
        plan = resolved;
        route = chosen;
        bytes = resolved.segments().bytes();
    }

    boolean isPrepared() {
        return plan != null;
    }

    Plan plan() {
        return requireNonNull(plan);
    }

    Route route() {
        return requireNonNull(route);
    }

    Region destination() {
        return plan().destination().region();
    }

    /** Called when the transfers ahead of it have ended. Throws if the destination can no longer be written. */
    void start() {
        plan().destination().beginWrite();
        destination().countUse();
        cutter = new Cutter(plan().segments());
        progressed();
    }

    boolean hasStarted() {
        return cutter != null;
    }

    boolean wantsBatch() {
        return failure == null && cutter != null && !cutter.isExhausted();
    }

    boolean isFetching() {
        return !inFlight.isEmpty();
    }

    Batch nextBatch(Link link) {
        // A copy that reads what it writes is right only as a whole.
        boolean indivisible = plan().lease().regionId().equals(destination().id())
                && !isFetching()
                && bytesDone == 0
                && plan().segments().readsWhatItWrites();
        Link.Appetite appetite = indivisible ? new Link.Appetite(Long.MAX_VALUE, Limits.SEGMENTS) : link.appetite();
        Batch batch = new Batch(
                plan().lease().number(),
                plan().destination(),
                requireNonNull(cutter).next(appetite),
                this::progressed);
        inFlight.put(batch, link);
        return batch;
    }

    void settled(Batch batch, @Nullable Problem problem) {
        Link link = requireNonNull(inFlight.remove(batch));
        if (problem == null) {
            bytesDone += batch.bytes();
            route().batchSucceeded();
            progressed();
        } else if (route().survives(link, problem)) {
            requireNonNull(cutter).putBack(batch.pieces());
        } else {
            stop(problem);
        }
    }

    /** The first reason stays. The transfer ends when its batches have settled, so no byte lands after its end. */
    void stop(Problem why) {
        if (failure == null) {
            failure = why;
            List.copyOf(inFlight.keySet()).forEach(batch -> batch.unwanted().complete(null));
        }
    }

    @Nullable
    Problem failure() {
        return failure;
    }

    boolean isOver() {
        return !isFetching() && (failure != null || bytesDone == bytes);
    }

    void progressed() {
        lastProgressNanos = clock.monotonicTime();
    }

    long lastProgressNanos() {
        return lastProgressNanos;
    }

    Report report(State state) {
        return new Report(
                order.id(), state, route().transport(), destination().id(), bytes, bytesDone, route().fallback(), null);
    }

    void reportProgress() {
        if (bytesDone != bytesReported) {
            bytesReported = bytesDone;
            reports.accept(report(State.RUNNING));
        }
    }

    void reportEnd() {
        reports.accept(
                failure == null ? report(State.SUCCEEDED) : report(State.FAILED).endedBy(failure));
    }
}
