package dev.boltmem.transfer.receive;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.Description;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.NewRegion;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.transfer.protocol.Excerpt;
import dev.boltmem.transfer.protocol.Lease;
import dev.boltmem.transfer.protocol.Order;
import dev.boltmem.transfer.protocol.Segments;
import dev.boltmem.transfer.protocol.TransferProtocol;
import dev.boltmem.transfer.schedule.Route;
import dev.boltmem.transfer.source.Leases;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import org.jspecify.annotations.Nullable;

/** Turns an order's names into a held source and a held destination. If it refuses, it has changed nothing. */
public final class Resolver implements AutoCloseable {

    private final Regions regions;
    private final Peers peers;
    private final Leases leases;
    private final DestinationCleanup cleanup;
    private final Timers timers;
    // Making a region can take seconds, which the thread that reads a peer's messages cannot spare.
    private final ExecutorService makers = Threads.pool("create", 4, Limits.RUNNING_TRANSFERS);
    private final Map<String, CompletableFuture<Void>> beingMade = new ConcurrentHashMap<>();

    public Resolver(Regions regions, Peers peers, Leases leases, DestinationCleanup cleanup, Timers timers) {
        this.timers = timers;
        this.cleanup = cleanup;
        this.regions = regions;
        this.peers = peers;
        this.leases = leases;
    }

    CompletableFuture<Inbound.Plan> resolve(Order order) {
        String sourceNode = order.source().node();
        Peer sourcePeer = peers.isSelf(sourceNode) ? null : peers.get(sourceNode);
        return leaseFor(order, sourcePeer).thenCompose(lease -> {
            CompletableFuture<Inbound.Plan> resolved = Futures.attempt(() -> withLease(order, sourcePeer, lease));
            Futures.then(resolved, kept -> {}, refused -> closeLease(order, sourcePeer, lease));
            return resolved;
        });
    }

    private CompletableFuture<Lease> leaseFor(Order order, @Nullable Peer sourcePeer) {
        Order.Source source = order.source();
        if (source.lease() != null) {
            return CompletableFuture.completedFuture(source.lease());
        }
        if (sourcePeer == null) {
            return CompletableFuture.completedFuture(leases.open(null, source.region(), order.id(), null));
        }
        return askForLease(order, sourcePeer);
    }

    /** The transfer's timeout holds here too. A lease that comes after it is given back. */
    private CompletableFuture<Lease> askForLease(Order order, Peer sourcePeer) {
        TransferProtocol.OpenSource request = new TransferProtocol.OpenSource(
                order.id(), order.source().region(), true, Excerpt.spanFor(order, sourcePeer));
        CompletableFuture<Lease> inTime = new CompletableFuture<>();
        Futures.then(
                sourcePeer.rpc().call(TransferProtocol.OPEN_SOURCE, request, TransferProtocol.ANSWER_TIMEOUT_MS),
                lease -> {
                    if (!inTime.complete(lease)) {
                        closeLease(order, sourcePeer, lease);
                    }
                },
                inTime::completeExceptionally);
        timers.deadline(
                inTime,
                order.timeoutMs() + 2L * Peer.HEARTBEAT_MS,
                () -> inTime.completeExceptionally(Problem.of(
                        Code.TRANSFER_TIMEOUT,
                        "Peer %s did not answer within timeoutMs, %d. See GET /peers.",
                        sourcePeer.node(),
                        order.timeoutMs())));
        return inTime;
    }

    /** A lease that came with the order is closed by the node that sent it. */
    void closeLease(Order order, @Nullable Peer sourcePeer, Lease lease) {
        if (sourcePeer == null) {
            leases.close(lease.number());
        } else if (order.source().lease() == null) {
            sourcePeer.rpc().tell(TransferProtocol.CLOSE_SOURCE, new TransferProtocol.LeaseRef(lease.number()));
        }
    }

    private CompletableFuture<Inbound.Plan> withLease(Order order, @Nullable Peer sourcePeer, Lease lease) {
        long sourceSize = lease.description().size();
        Segments segments =
                order.segments() == null ? Segments.whole(sourceSize) : new Segments(order.segments()).planned();
        segments.checkWithinSource(order.source().region(), sourceSize);
        Route route = new Route(sourcePeer, order.transport());
        route.update();
        String ref = order.destination().region();
        return destinationFor(order, ref == null && sourcePeer != null ? lease.regionName() : ref, lease, segments)
                .thenApply(found -> {
                    // From now, since a later signal must not be raised over a transfer that a restart lost.
                    found.hold().expectWrites();
                    return new Inbound.Plan(route, lease, segments, found.hold(), found.made());
                });
    }

    private record Found(Hold hold, boolean made) {}

    private CompletableFuture<Found> destinationFor(Order order, @Nullable String ref, Lease lease, Segments segments) {
        boolean mustBeNew = order.destination().replicaOf() != null;
        if (ref != null
                && (!order.destination().create()
                        || NewRegion.isId(ref)
                        || (!mustBeNew && regions.find(ref) != null))) {
            return CompletableFuture.completedFuture(existing(ref, order, lease, segments));
        }
        Description source = lease.description();
        NewRegion wanted = NewRegion.plain(
                ref,
                Description.of(source.size(), source.dtype(), source.shape(), source.labels()),
                order.destination().ttlSeconds());
        segments.checkWithinDestination(String.valueOf(ref), source.size());
        if (ref == null || mustBeNew) {
            return make(wanted, order);
        }
        cleanup.checkMayMake(ref, order);
        // Several transfers may name one missing region at once. One makes it, and the others then find it.
        CompletableFuture<Void> mine = new CompletableFuture<>();
        CompletableFuture<Void> theirs = beingMade.putIfAbsent(ref, mine);
        if (theirs != null) {
            return theirs.thenCompose(made -> destinationFor(order, ref, lease, segments));
        }
        CompletableFuture<Found> made = make(wanted, order).exceptionally(failure -> {
            Problem refused = Problem.from(failure);
            if (refused.code() != Code.NAME_TAKEN) {
                throw refused;
            }
            return existing(ref, order, lease, segments);
        });
        CompletableFuture<Found> result = new CompletableFuture<>();
        Futures.onEnd(made, () -> {
            Futures.then(made, result::complete, result::completeExceptionally);
            beingMade.remove(ref);
            mine.complete(null);
        });
        return result;
    }

    private CompletableFuture<Found> make(NewRegion wanted, Order order) {
        boolean endsSealed = order.destination().replicaOf() != null || (order.seal() && order.segments() == null);
        return Futures.supply(
                makers, () -> new Found(regions.create(wanted, Holder.transfer(order.id()), endsSealed), true));
    }

    private Found existing(String ref, Order order, Lease lease, Segments segments) {
        Hold hold = regions.open(ref, Holder.transfer(order.id()));
        try {
            Region region = hold.region();
            if (!order.copiesSealed(lease) || (region.status().sealed() && !region.isSealedCopyOf(lease.regionId()))) {
                region.checkWritable();
            }
            segments.checkWithinDestination(ref, hold.region().size());
            return new Found(hold, false);
        } catch (Problem refused) {
            hold.close();
            throw refused;
        }
    }

    @Override
    public void close() {
        makers.shutdown();
    }
}
