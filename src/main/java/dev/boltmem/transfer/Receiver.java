package dev.boltmem.transfer;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Code;
import dev.boltmem.common.Futures;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Serial;
import dev.boltmem.common.Timers;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import io.micrometer.core.instrument.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs every transfer whose destination is on this node. Those that one node accepted for one region form a
 * {@link Lane}, which keeps their writes, signals and seals in order. All state is the serial executor's.
 */
final class Receiver implements PeerService, AutoCloseable {
    private record LaneKey(@Nullable Peer origin, String destinationId) {}

    /** A queued transfer without its segments: its order, plan, lease and holds. */
    private static final int RECORD_BYTES = 2048;

    private final Regions regions;
    private final Resolver resolver;
    private final Follows follows;
    private final Disposal disposal;
    private final Dispatchers dispatchers;
    private final Budget queue;
    private final Serial serial;
    private final Clock clock;
    private final Map<String, Inbound> byId = new HashMap<>();
    private final Map<LaneKey, Lane> lanes = new HashMap<>();
    private final Map<Inbound, Runnable> destinationWatches = new HashMap<>();
    private final Timers.Scheduled progressReports;

    Receiver(
            Regions regions,
            Resolver resolver,
            Follows follows,
            Disposal disposal,
            Dispatchers dispatchers,
            Budget queue,
            Timers timers,
            Clock clock) {
        this.regions = regions;
        this.resolver = resolver;
        this.follows = follows;
        this.disposal = disposal;
        this.dispatchers = dispatchers;
        this.serial = dispatchers.serial;
        this.queue = queue;
        this.clock = clock;
        progressReports = timers.every(
                Dispatchers.CHECK_PERIOD_MS,
                () -> serial.execute(
                        () -> lanes.values().forEach(lane -> lane.started().forEach(Inbound::reportProgress))));
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc()
                .serveLater(
                        TransferProtocol.START,
                        order -> accept(order, peer, report -> peer.rpc().tell(TransferProtocol.REPORT, report)));
        peer.rpc().on(TransferProtocol.CANCEL, ref -> cancel(ref.id(), peer));
        peer.whenEnded(problem -> stopAll(problem, transfer -> peer.equals(transfer.origin)));
    }

    /** Completes once the transfer has its place in its lane. Later reports, and the last, go to the callback. Throws if the queue is full. */
    CompletableFuture<Report> accept(Order order, @Nullable Peer origin, Consumer<Report> reports) {
        long heapBytes = RECORD_BYTES + segmentBytes(order);
        queue.take(heapBytes);
        CompletableFuture<Report> accepted = new CompletableFuture<>();
        Inbound transfer = new Inbound(order, origin, reports);
        serial.execute(() -> {
            if (byId.size() >= Limits.RUNNING_TRANSFERS || byId.putIfAbsent(order.id(), transfer) != null) {
                queue.giveBack(heapBytes);
                accepted.completeExceptionally(Problem.of(
                        Code.LIMIT_EXCEEDED,
                        "%d transfers write to node %s, which is the limit.",
                        Limits.RUNNING_TRANSFERS,
                        order.destination().node()));
                return;
            }
            Futures.then(
                    Futures.attempt(() -> resolver.resolve(order)),
                    resolved -> serial.execute(() -> enqueue(transfer, resolved, accepted)),
                    refused -> serial.execute(() -> {
                        byId.remove(order.id());
                        queue.giveBack(heapBytes);
                        accepted.completeExceptionally(refused);
                    }));
        });
        return accepted;
    }

    static long segmentBytes(Order order) {
        return order.segments() == null ? 0 : (long) Long.BYTES * order.segments().length;
    }

    /** A peer's lease comes with a copy of its region's labels. */
    private static long labelBytes(Inbound.Plan plan) {
        return plan.sourcePeer() == null ? 0 : plan.lease().description().heapBytes();
    }

    private void enqueue(Inbound transfer, Inbound.Plan plan, CompletableFuture<Report> accepted) {
        transfer.prepare(plan);
        queue.overdraw(labelBytes(plan));
        Region destination = transfer.destination();
        Long makersSignal = plan.madeDestination() ? signalOf(transfer) : null;
        String original = transfer.order.destination().replicaOf();
        if (original != null) {
            follows.follow(destination, makersSignal, transfer.origin, original);
        } else if (transfer.order.destination().follow()) {
            follows.follow(
                    destination, makersSignal, plan.sourcePeer(), plan.lease().regionId());
        }
        destinationWatches.put(transfer, destination.watch(() -> stopIfUnusable(transfer, destination)));
        lanes.computeIfAbsent(laneOf(transfer), first -> new Lane()).add(transfer);
        Report queued = transfer.report(State.RUNNING);
        if (transfer.failure() != null) {
            failFrom(transfer);
        }
        advance(laneOf(transfer));
        accepted.complete(queued);
    }

    private void stopIfUnusable(Inbound transfer, Region destination) {
        try {
            destination.checkUsable();
        } catch (Problem unusable) {
            serial.execute(() -> stop(transfer, unusable));
        }
    }

    private static long signalOf(Inbound transfer) {
        return Objects.requireNonNullElse(transfer.order.signal(), 0L);
    }

    private static LaneKey laneOf(Inbound transfer) {
        return new LaneKey(transfer.origin, transfer.destination().id());
    }

    /** Ends what can be ended, and starts what can be started. */
    private void advance(LaneKey key) {
        Lane lane = lanes.get(key);
        if (lane == null) {
            return;
        }
        for (Inbound first = lane.firstIfComplete(); first != null; first = lane.firstIfComplete()) {
            announce(first);
            if (first.failure() == null) {
                lane.removeFirst();
                release(first);
                first.reportEnd();
            }
        }
        windDownAfterFailure(lane);
        Inbound next = lane.takeNext();
        if (next != null) {
            start(next);
        } else if (lane.isEmpty()) {
            lanes.remove(key);
        }
    }

    private void start(Inbound transfer) {
        Flow flow;
        try {
            flow = transfer.start(clock);
        } catch (Problem refused) {
            landed(transfer, refused);
            return;
        }
        LaneKey key = laneOf(transfer);
        Futures.onEnd(flow.allAsked(), () -> serial.execute(() -> advance(key)));
        Futures.then(flow.over(), done -> landed(transfer, null), problem -> landed(transfer, problem));
        dispatchers.start(flow);
    }

    /** Called when no more of its bytes can land. */
    private void landed(Inbound transfer, @Nullable Problem failure) {
        if (failure != null) {
            transfer.markFailed(failure);
        }
        transfer.markLanded();
        advance(laneOf(transfer));
    }

    void cancel(String id, @Nullable Peer origin) {
        serial.execute(() -> {
            Inbound transfer = byId.get(id);
            if (transfer != null && Objects.equals(transfer.origin, origin)) {
                stop(transfer, Problem.of(Code.TRANSFER_CANCELLED, "Transfer %s was cancelled.", id));
            }
        });
    }

    void stopAll(Problem why, Predicate<Inbound> affected) {
        serial.execute(() -> byId.values().stream().filter(affected).toList().forEach(transfer -> stop(transfer, why)));
    }

    private void stop(Inbound transfer, Problem why) {
        if (!transfer.equals(byId.get(transfer.order.id()))) {
            return;
        }
        transfer.markFailed(why);
        Flow flow = transfer.flow();
        if (flow != null) {
            dispatchers.stop(flow, why);
        }
        if (transfer.isPrepared()) {
            if (flow == null && !transfer.hasLanded()) {
                failFrom(transfer);
            }
            advance(laneOf(transfer));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void announce(Inbound transfer) {
        long signal = signalOf(transfer);
        try {
            if (transfer.order.seal()) {
                regions.seal(transfer.destination(), signal);
            } else {
                transfer.destination().raiseSignal(signal);
            }
        } catch (Problem refused) {
            transfer.markFailed(refused);
        }
    }

    /** Stops the started transfers behind a failed one, and ends them all once none of their bytes can land. */
    private void windDownAfterFailure(Lane lane) {
        List<Inbound> doomed = lane.startedFromFailure();
        if (doomed.isEmpty()) {
            return;
        }
        Inbound failed = doomed.get(0);
        Problem behind = failed.problemForThoseBehind();
        for (Inbound transfer : doomed) {
            transfer.markFailed(behind);
            Flow flow = transfer.flow();
            if (flow != null && !transfer.hasLanded()) {
                dispatchers.stop(flow, behind);
            }
        }
        // Those ahead end first, each with its own outcome. Only a cancel does not wait for them.
        boolean itsTurn = doomed.size() == lane.started().size()
                || requireNonNull(failed.failure()).code() == Code.TRANSFER_CANCELLED;
        if (itsTurn && doomed.stream().allMatch(Inbound::hasLanded)) {
            failFrom(failed);
        }
    }

    /** Ends a failed transfer and all behind it. */
    private void failFrom(Inbound failed) {
        Lane lane = requireNonNull(lanes.get(laneOf(failed)));
        List<Inbound> ended = lane.removeFrom(failed);
        Problem behind = failed.problemForThoseBehind();
        ended.forEach(transfer -> transfer.markFailed(behind));
        Region destination = failed.destination();
        if (ended.stream().anyMatch(transfer -> transfer.order.announces())) {
            destination.failUnlessSealed(failed.describeFailure());
        }
        long ownUses =
                ended.stream().filter(transfer -> transfer.flow() != null).count();
        ended.stream()
                .filter(transfer -> lane.isEmpty() && transfer.plan().madeDestination())
                .forEach(maker -> disposal.remove(destination, signalOf(maker), () -> destination.uses() == ownUses));
        ended.forEach(this::release);
        ended.forEach(Inbound::reportEnd);
    }

    private void release(Inbound transfer) {
        byId.remove(transfer.order.id());
        requireNonNull(destinationWatches.remove(transfer)).run();
        Inbound.Plan plan = transfer.plan();
        queue.giveBack(RECORD_BYTES + segmentBytes(transfer.order) + labelBytes(plan));
        plan.destination().close();
        resolver.closeLease(transfer.order, plan.sourcePeer(), plan.lease());
    }

    @Override
    public void close() {
        progressReports.cancel();
    }
}
