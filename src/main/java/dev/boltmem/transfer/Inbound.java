package dev.boltmem.transfer;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Code;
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
    private boolean landed;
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

    /** Called when its turn has come. Throws if the destination can no longer be written. */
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
        if (readsItsDestination() && resolved.segments().readsWhatItWrites()) {
            flow.keepWhole();
        }
        return flow;
    }

    private boolean readsItsDestination() {
        return plan().lease().regionId().equals(destination().id());
    }

    /** Whether the links have been asked for all of its bytes, and nothing behind it is bound to fail. */
    boolean letsOthersStart() {
        return failure == null
                && !order.seal()
                && flow != null
                && flow.allAsked().isDone();
    }

    /** Whether running beside that transfer could give other bytes than running after it. */
    boolean dependsOn(Inbound ahead) {
        return readsItsDestination()
                || ahead.readsItsDestination()
                || plan().segments().sharesDestinationWith(ahead.plan().segments());
    }

    void markLanded() {
        landed = true;
        plan().destination().endWrite();
    }

    /** Whether it has started, and no more of its bytes can land. */
    boolean hasLanded() {
        return landed;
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

    String describeFailure() {
        return "Transfer " + order.id() + " to region " + destination().ref() + " did not succeed: "
                + requireNonNull(failure).detail();
    }

    Problem problemForThoseBehind() {
        Code code = requireNonNull(failure).code();
        // Only the one that was asked to stop counts as cancelled.
        return new Problem(
                code == Code.TRANSFER_CANCELLED ? Code.EARLIER_TRANSFER_FAILED : code,
                "It was queued behind another. " + describeFailure());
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
