package dev.boltmem.transfer.receive;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Region;
import dev.boltmem.transfer.protocol.Excerpt;
import dev.boltmem.transfer.protocol.Lease;
import dev.boltmem.transfer.protocol.Order;
import dev.boltmem.transfer.protocol.Report;
import dev.boltmem.transfer.protocol.Segments;
import dev.boltmem.transfer.protocol.State;
import dev.boltmem.transfer.schedule.Flow;
import dev.boltmem.transfer.schedule.Route;
import io.micrometer.core.instrument.Clock;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One transfer at its destination's node, from its order to its end. Only the receiver's serial tasks touch it. */
public final class Inbound {
    /** A transfer goes through these in order. It can fail in any, and then skips those that it has not reached. */
    enum Stage {
        /** Its source and its destination are being found or made. */
        RESOLVING,
        /** It has its plan, and waits for its turn in its lane. */
        QUEUED,
        /** The links are fetching its bytes. */
        MOVING,
        /** No more of its bytes can land. It ends once those ahead of it have. */
        LANDED,
        ENDED
    }

    /** What the order resolved to. */
    record Plan(Route route, Lease lease, Segments segments, Hold destination, boolean madeDestination) {
        /** Null for this node. */
        @Nullable
        Peer sourcePeer() {
            return route.source();
        }
    }

    final Order order;
    final CompletableFuture<Void> over = new CompletableFuture<>();
    /** The node that accepted the transfer; null for this one. */
    final @Nullable Peer origin;

    private final Consumer<Report> reports;
    private Stage stage = Stage.RESOLVING;
    private @Nullable Plan plan;
    private Lane.@Nullable Key lane;
    private @Nullable Flow flow;
    private @Nullable Problem failure;
    private long bytes;
    private long bytesReported;

    Inbound(Order order, @Nullable Peer origin, Consumer<Report> reports) {
        this.order = order;
        this.origin = origin;
        this.reports = reports;
    }

    void prepare(Plan resolved, Lane.Key key) {
        lane = key;
        stage = Stage.QUEUED;
        plan = resolved;
        bytes = resolved.segments().bytes();
    }

    Stage stage() {
        return stage;
    }

    Lane.Key lane() {
        return requireNonNull(lane);
    }

    Plan plan() {
        return requireNonNull(plan);
    }

    Region destination() {
        return plan().destination().region();
    }

    boolean copiesSealed() {
        return order.copiesSealed(plan().lease());
    }

    /** Whether another transfer has already made the sealed copy that this one asks for. */
    boolean isAlreadyThere() {
        return copiesSealed() && destination().isSealedCopyOf(plan().lease().regionId());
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
        Excerpt excerpt = resolved.lease().excerpt();
        if (excerpt != null
                && resolved.route().transport() == Transport.TCP
                && excerpt.copyTo(resolved.destination(), resolved.segments())) {
            flow.markCopied();
        }
        stage = Stage.MOVING;
        return flow;
    }

    private boolean readsItsDestination() {
        return plan().lease().regionId().equals(destination().id());
    }

    /** Whether the links have been asked for all of its bytes, and nothing behind it is bound to fail. */
    boolean letsOthersStart() {
        return failure == null
                && !order.seal()
                && hasMoved()
                && flow().allAsked().isDone();
    }

    /** Whether running beside that transfer could give other bytes than running after it. */
    boolean dependsOn(Inbound ahead) {
        return readsItsDestination()
                || ahead.readsItsDestination()
                || plan().segments().sharesDestinationWith(ahead.plan().segments());
    }

    void markLanded() {
        stage = Stage.LANDED;
        plan().destination().endWrite();
    }

    void markEnded() {
        stage = Stage.ENDED;
        over.complete(null);
    }

    /** False if it failed before its turn, or its destination refused it then. */
    boolean hasMoved() {
        return flow != null;
    }

    Flow flow() {
        return requireNonNull(flow);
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
                plan().lease().regionName(),
                destination().name(),
                bytes,
                state == State.SUCCEEDED ? bytes : flow == null ? 0 : flow.bytesDone(),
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
