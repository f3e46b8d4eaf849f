package dev.boltmem.transfer.receive;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Serial;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.transfer.protocol.Order;
import dev.boltmem.transfer.protocol.Report;
import dev.boltmem.transfer.protocol.State;
import dev.boltmem.transfer.protocol.TransferProtocol;
import dev.boltmem.transfer.receive.Inbound.Stage;
import dev.boltmem.transfer.schedule.Dispatchers;
import dev.boltmem.transfer.schedule.Flow;
import dev.boltmem.wire.Message;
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
public final class Receiver implements PeerService, AutoCloseable {
    /** A queued transfer without its segments: its order, plan, lease and holds. */
    private static final int RECORD_BYTES = 2048;

    private final Regions regions;
    private final Resolver resolver;
    private final Follows follows;
    private final DestinationCleanup cleanup;
    private final Dispatchers dispatchers;
    private final Budget queue;
    private final Serial serial;
    private final Timers timers;
    private final Map<String, Inbound> byId = new HashMap<>();
    private final Map<Lane.Key, Lane> lanes = new HashMap<>();
    private final Map<Inbound, Runnable> destinationWatches = new HashMap<>();
    private final Timers.Scheduled progressReports;
    private boolean shuttingDown;

    public Receiver(
            Regions regions,
            Resolver resolver,
            Follows follows,
            DestinationCleanup cleanup,
            Dispatchers dispatchers,
            Budget queue,
            Timers timers) {
        this.regions = regions;
        this.resolver = resolver;
        this.follows = follows;
        this.cleanup = cleanup;
        this.dispatchers = dispatchers;
        this.serial = dispatchers.serial;
        this.queue = queue;
        this.timers = timers;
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
        peer.rpc().serveLater(TransferProtocol.SETTLE, ref -> whenOver(ref.id()).thenApply(over -> Message.EMPTY));
        peer.whenEnded(problem -> stopAll(problem, transfer -> peer.equals(transfer.origin)));
    }

    /**
     * Completes with the first report, once the transfer has its place in its lane. Later ones go to the callback.
     * Throws if the queue is full.
     */
    public CompletableFuture<Report> accept(Order order, @Nullable Peer origin, Consumer<Report> reports) {
        long heapBytes = RECORD_BYTES + segmentBytes(order);
        queue.take(heapBytes);
        CompletableFuture<Report> accepted = new CompletableFuture<>();
        Inbound transfer = new Inbound(order, origin, report -> {
            if (!accepted.complete(report)) {
                reports.accept(report);
            }
        });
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
                        transfer.markEnded();
                        queue.giveBack(heapBytes);
                        accepted.completeExceptionally(refused);
                    }));
        });
        return accepted;
    }

    public static long segmentBytes(Order order) {
        return order.segments() == null ? 0 : (long) Long.BYTES * order.segments().length;
    }

    private static long leaseBytes(Inbound.Plan plan) {
        return plan.sourcePeer() == null ? 0 : plan.lease().heapBytes();
    }

    private void enqueue(Inbound transfer, Inbound.Plan plan, CompletableFuture<Report> accepted) {
        String destinationId = plan.destination().region().id();
        Lane.Key lane = new Lane.Key(transfer.origin, destinationId);
        // Whole copies share this node's lane, whoever asked for them, or one's writes would spoil the other's seal.
        boolean shares = transfer.order.copiesSealed(plan.lease()) && transfer.order.seal() && !lanes.containsKey(lane);
        transfer.prepare(plan, shares ? new Lane.Key(null, destinationId) : lane);
        queue.overdraw(leaseBytes(plan));
        Region destination = transfer.destination();
        Long makersSignal = plan.madeDestination() ? signalOf(transfer) : null;
        String original = transfer.order.destination().replicaOf();
        if (original != null) {
            // A broadcast that this node accepted, and that comes here, is a pull from its source's node.
            Peer root = transfer.origin == null ? plan.sourcePeer() : transfer.origin;
            follows.follow(destination, makersSignal, root, original);
        } else if (transfer.order.destination().follow()) {
            follows.follow(
                    destination, makersSignal, plan.sourcePeer(), plan.lease().regionId());
        }
        destinationWatches.put(transfer, destination.watch(() -> stopIfUnusable(transfer, destination)));
        lanes.computeIfAbsent(transfer.lane(), first -> new Lane()).add(transfer);
        Report queued = transfer.report(State.RUNNING);
        if (transfer.failure() != null) {
            failFrom(transfer);
        }
        advance(transfer.lane());
        // After the tasks that this one has begun, so that a transfer which needs no batch is answered with its end.
        serial.execute(() -> accepted.complete(queued));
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

    /** Ends what can be ended, and starts what can be started. */
    private void advance(Lane.Key key) {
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
        stopAfterFailure(lane);
        Inbound next = lane.takeNext();
        if (next != null) {
            start(next);
        } else if (lane.isEmpty()) {
            lanes.remove(key);
        }
    }

    private void start(Inbound transfer) {
        if (transfer.isAlreadyThere()) {
            transfer.markLanded();
            serial.execute(() -> advance(transfer.lane()));
            return;
        }
        Flow flow;
        try {
            flow = transfer.start(timers.clock());
        } catch (Problem refused) {
            landed(transfer, refused);
            return;
        }
        Lane.Key key = transfer.lane();
        Futures.onEnd(flow.allAsked(), () -> serial.execute(() -> advance(key)));
        Futures.then(flow.over(), done -> revokeWrites(transfer), problem -> landed(transfer, problem));
        dispatchers.start(flow);
    }

    /** A seal must not be announced while an rkey can still write. */
    private void revokeWrites(Inbound transfer) {
        if (!transfer.order.seal()) {
            landed(transfer, null);
            return;
        }
        Futures.then(
                Regions.inTime(Futures.attempt(() -> regions.revokeWrites(transfer.destination())), timers),
                revoked -> serial.execute(() -> landed(transfer, null)),
                problem -> serial.execute(() -> landed(transfer, problem)));
    }

    /** Called when no more of its bytes can land. */
    private void landed(Inbound transfer, @Nullable Problem failure) {
        if (failure != null) {
            transfer.markFailed(failure);
        }
        transfer.markLanded();
        advance(transfer.lane());
    }

    public void cancel(String id, @Nullable Peer origin) {
        serial.execute(() -> {
            Inbound transfer = byId.get(id);
            if (transfer != null && Objects.equals(transfer.origin, origin)) {
                stop(transfer, Problem.of(Code.TRANSFER_CANCELLED, "Transfer %s was cancelled.", id));
            }
        });
    }

    /** Completes once no transfer of this id is here. */
    public CompletableFuture<Void> whenOver(String id) {
        return CompletableFuture.supplyAsync(() -> byId.get(id), serial)
                .thenCompose(transfer -> transfer == null ? CompletableFuture.completedFuture(null) : transfer.over);
    }

    public void stopAll(Problem why, Predicate<Inbound> affected) {
        serial.execute(() -> byId.values().stream().filter(affected).toList().forEach(transfer -> stop(transfer, why)));
    }

    /** The destinations may outlive the broker, so those that are left half-written are failed. */
    public void shutDown(Problem why) {
        serial.execute(() -> shuttingDown = true);
        stopAll(why, transfer -> true);
    }

    private void stop(Inbound transfer, Problem why) {
        if (transfer.stage() == Stage.ENDED) {
            return;
        }
        transfer.markFailed(why);
        switch (transfer.stage()) {
            case RESOLVING -> {
                return; // It fails once it is in its lane.
            }
            case QUEUED -> failFrom(transfer);
            case MOVING -> dispatchers.stop(transfer.flow(), why);
            case LANDED, ENDED -> {}
        }
        advance(transfer.lane());
    }

    private static void announce(Inbound transfer) {
        long signal = signalOf(transfer);
        try {
            if (transfer.order.seal()) {
                transfer.destination()
                        .seal(
                                signal,
                                transfer.copiesSealed()
                                        ? transfer.plan().lease().regionId()
                                        : null);
            } else {
                transfer.destination().raiseSignal(signal);
            }
        } catch (Problem refused) {
            transfer.markFailed(refused);
        }
    }

    /** Stops the started transfers behind a failed one, and ends them all once none of their bytes can land. */
    private void stopAfterFailure(Lane lane) {
        List<Inbound> failing = lane.startedFromFailure();
        if (failing.isEmpty()) {
            return;
        }
        Inbound failed = failing.get(0);
        Problem behind = failed.problemForThoseBehind();
        for (Inbound transfer : failing) {
            transfer.markFailed(behind);
            if (transfer.stage() == Stage.MOVING) {
                dispatchers.stop(transfer.flow(), behind);
            }
        }
        // Those ahead end first, each with its own outcome. Only a cancel does not wait for them.
        boolean itsTurn = failing.size() == lane.started().size()
                || requireNonNull(failed.failure()).code() == Code.TRANSFER_CANCELLED;
        if (itsTurn && failing.stream().allMatch(transfer -> transfer.stage() == Stage.LANDED)) {
            failFrom(failed);
        }
    }

    /** Ends a failed transfer and all behind it. */
    private void failFrom(Inbound failed) {
        Lane lane = requireNonNull(lanes.get(failed.lane()));
        List<Inbound> ended = lane.removeFrom(failed);
        Problem behind = failed.problemForThoseBehind();
        ended.forEach(transfer -> transfer.markFailed(behind));
        Region destination = failed.destination();
        if (ended.stream().anyMatch(transfer -> transfer.order.announces() || (shuttingDown && transfer.hasMoved()))) {
            destination.failUnlessSealed(failed.describeFailure());
        }
        long ownUses = ended.stream().filter(Inbound::hasMoved).count();
        ended.stream()
                .filter(transfer -> lane.isEmpty() && transfer.plan().madeDestination())
                .forEach(maker -> cleanup.remove(destination, signalOf(maker), () -> destination.uses() == ownUses));
        ended.forEach(this::release);
        ended.forEach(Inbound::reportEnd);
    }

    private void release(Inbound transfer) {
        transfer.markEnded();
        byId.remove(transfer.order.id());
        requireNonNull(destinationWatches.remove(transfer)).run();
        Inbound.Plan plan = transfer.plan();
        queue.giveBack(RECORD_BYTES + segmentBytes(transfer.order) + leaseBytes(plan));
        plan.destination().close();
        resolver.closeLease(transfer.order, plan.sourcePeer(), plan.lease());
    }

    @Override
    public void close() {
        progressReports.cancel();
    }
}
