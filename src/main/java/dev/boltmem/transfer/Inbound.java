package dev.boltmem.transfer;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Problem;
import dev.boltmem.peer.Peer;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Region;
import io.micrometer.core.instrument.Clock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One transfer at its destination's node, from its order to its end. Only the receiver's serial tasks touch it. */
final class Inbound {
    /** What the order resolved to. */
    record Plan(Route route, Lease lease, Segments segments, Hold destination, boolean madeDestination) {
        /** Null for this node. */
        @Nullable
        Peer sourcePeer() {
            return route.source();
        }
    }

    final Order order;
    /** The node that accepted the transfer; null for this one. */
    final @Nullable Peer origin;

    private final Consumer<Report> reports;
    private @Nullable Plan plan;
    private @Nullable Flow flow;
    private @Nullable Problem failure;
    private long bytes;
    private long bytesReported;

    Inbound(Order order, @Nullable Peer origin, Consumer<Report> reports) {
        this.order = order;
        this.origin = origin;
        this.reports = reports;
    }

    void prepare(Plan resolved) {
        plan = resolved;
        bytes = resolved.segments().bytes();
    }

    boolean isPrepared() {
        return plan != null;
    }

    Plan plan() {
        return requireNonNull(plan);
    }

    Region destination() {
        return plan().destination().region();
    }

    /** Called when the transfers ahead of it have ended. Throws if the destination can no longer be written. */
    Flow start(Clock clock) {
        Plan resolved = plan();
        resolved.destination().beginWrite();
        destination().countUse();
        flow = new Flow(
                resolved.route(),
                resolved.lease().number(),
                resolved.segments(),
                resolved.destination(),
                order.timeoutMs(),
                clock);
        if (resolved.lease().regionId().equals(destination().id())
                && resolved.segments().readsWhatItWrites()) {
            flow.keepWhole();
        }
        return flow;
    }

    /** Null until it has started. */
    @Nullable
    Flow flow() {
        return flow;
    }

    /** The first reason stays. */
    void markFailed(Problem why) {
        failure = failure == null ? why : failure;
    }

    @Nullable
    Problem failure() {
        return failure;
    }

    Report report(State state) {
        Route route = plan().route();
        return new Report(
                order.id(),
                state,
                route.transport(),
                route.relays(),
                destination().id(),
                bytes,
                flow == null ? 0 : flow.bytesDone(),
                route.fallback(),
                null);
    }

    void reportProgress() {
        if (flow != null && flow.bytesDone() != bytesReported) {
            bytesReported = flow.bytesDone();
            reports.accept(report(State.RUNNING));
        }
    }

    void reportEnd() {
        reports.accept(
                failure == null
                        ? report(State.SUCCEEDED)
                        : report(State.RUNNING).endedBy(failure));
    }
}
