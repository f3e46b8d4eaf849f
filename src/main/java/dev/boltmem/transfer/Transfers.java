package dev.boltmem.transfer;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.Allocator;
import dev.boltmem.mesh.Topology;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.Regions;
import dev.boltmem.region.Waits;
import dev.boltmem.transfer.protocol.Excerpt;
import dev.boltmem.transfer.protocol.Lease;
import dev.boltmem.transfer.protocol.Order;
import dev.boltmem.transfer.protocol.Report;
import dev.boltmem.transfer.protocol.TransferProtocol;
import dev.boltmem.transfer.protocol.TransferRequest;
import dev.boltmem.transfer.receive.DestinationCleanup;
import dev.boltmem.transfer.receive.Follows;
import dev.boltmem.transfer.receive.Receiver;
import dev.boltmem.transfer.receive.Resolver;
import dev.boltmem.transfer.relay.Buffers;
import dev.boltmem.transfer.relay.Relay;
import dev.boltmem.transfer.relay.RelayLinks;
import dev.boltmem.transfer.schedule.Dispatchers;
import dev.boltmem.transfer.source.Leases;
import dev.boltmem.transfer.source.LocalLink;
import dev.boltmem.transfer.source.SourceWatches;
import dev.boltmem.wire.Rpc;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Accepts transfers, hands each to its destination's node, and keeps track of them. */
public final class Transfers implements AutoCloseable {
    private static final long CHECK_PERIOD_MS = 100;
    private static final long DRAIN_MS = 3000;

    public final Cancellations cancellations;
    public final Dispatchers dispatchers;

    private final NodeIdentity self;
    private final Peers peers;
    private final Leases leases;
    private final Timers timers;
    private final List<Runnable> closers;
    private final Receiver receiver;
    private final TransferMetrics metrics;
    private final Budget queue = new Budget(
            "Running and queued transfers", Limits.QUEUED_TRANSFER_BYTES, "Wait for some to end, use fewer segments");
    private final History history = new History();
    private final Semaphore waiters = new Semaphore(Limits.WAITERS);
    private final AtomicLong lastSequence = new AtomicLong();
    private final Timers.Scheduled checks;
    private volatile boolean closing;

    public Transfers(
            NodeIdentity self,
            Regions regions,
            Waits waits,
            Allocator allocator,
            Buffers buffers,
            Peers peers,
            Topology topology,
            Leases leases,
            Timers timers,
            MeterRegistry meters) {
        this.self = self;
        this.peers = peers;
        this.leases = leases;
        this.timers = timers;
        Clock clock = timers.clock();
        DestinationCleanup cleanup = new DestinationCleanup(regions, waits);
        SourceWatches watches = new SourceWatches(regions);
        Follows follows = new Follows(watches, cleanup);
        LocalLink localLink = new LocalLink(leases, allocator);
        dispatchers = new Dispatchers(localLink, timers, clock);
        Resolver resolver = new Resolver(regions, peers, leases, cleanup, timers);
        Relay relay = new Relay(peers, buffers, leases, dispatchers, clock);
        RelayLinks relayLinks = new RelayLinks(self, topology, relay);
        topology.onChange(relayLinks::refreshAll);
        receiver = new Receiver(regions, resolver, follows, cleanup, dispatchers, queue, timers);
        cancellations = new Cancellations(receiver, peers, timers);
        metrics = new TransferMetrics(meters);
        List.<PeerService>of(leases, watches, follows, dispatchers, relay, relayLinks, receiver, this::attach)
                .forEach(peers::addService);
        closers = List.of(receiver::close, dispatchers::close, resolver::close, localLink::close);
        Gauge.builder("boltmem.transfers.running", history, all -> all.running().size())
                .description("Transfers that this node accepted and that have not ended")
                .register(meters);
        checks = timers.every(CHECK_PERIOD_MS, this::giveUpOnSilentPeers);
    }

    private void attach(Peer peer) {
        peer.rpc().on(TransferProtocol.REPORT, report -> {
            Transfer transfer = history.find(report.id());
            if (transfer != null && peer.equals(transfer.runner)) {
                transfer.update(report);
            }
        });
        peer.whenEnded(problem -> history.running().stream()
                .filter(transfer -> peer.equals(transfer.runner))
                .forEach(transfer -> transfer.giveUp(problem)));
    }

    /** Completes once the transfer has its place in the order. A refusal fails it, and changes nothing. */
    CompletableFuture<Transfer> submit(TransferRequest request) {
        return submit(id -> request.checked(id, self.name()));
    }

    /** Takes the order for a given id. */
    public CompletableFuture<Transfer> submit(Function<String, Order> orderFor) {
        Order order = orderFor.apply(self.id('t', lastSequence.incrementAndGet()));
        if (!peers.isSelf(order.destination().node())) {
            return peers.reach(order.destination().node()).thenCompose(runner -> accept(order, runner));
        }
        return peers.isSelf(order.source().node())
                ? accept(order, null)
                : peers.reach(order.source().node()).thenCompose(source -> accept(order, null));
    }

    private CompletableFuture<Transfer> accept(Order order, @Nullable Peer runner) {
        if (closing) {
            throw shuttingDown();
        }
        Lease lease = runner != null && peers.isSelf(order.source().node())
                ? leases.open(runner, order.source().region(), order.id(), Excerpt.spanFor(order, runner))
                : null;
        Runnable closeLease = lease == null ? () -> {} : closerOf(lease.number());
        Order leased = lease == null ? order : order.withLease(lease);
        Transfer transfer = new Transfer(leased, runner, Clock.SYSTEM, ended -> {
            closeLease.run();
            history.markEnded(ended);
            metrics.record(ended.report(), ended.durationNanos());
        });
        CompletableFuture<Transfer> accepted = transfer.whenEnded();
        Futures.then(
                Futures.attempt(() -> start(transfer, leased)),
                first -> {
                    transfer.update(first);
                    accepted.complete(transfer);
                },
                refused -> {
                    // A link or a peer that lets it down is worth recording; a mistake in the request is not.
                    if (refused.code().status() == Code.LINK_FAILED.status()) {
                        // Only a session that has ended leaves it open whether the other node began.
                        if (runner == null || refused.code() != Code.PEER_UNAVAILABLE) {
                            transfer.markSettled();
                        }
                        transfer.giveUp(refused);
                    } else {
                        closeLease.run();
                        history.forget(transfer);
                        accepted.completeExceptionally(refused);
                    }
                });
        return accepted;
    }

    /** Takes only the number, so that a queued transfer does not keep the lease's excerpt. */
    private Runnable closerOf(long lease) {
        return () -> leases.close(lease);
    }

    private CompletableFuture<Report> start(Transfer transfer, Order order) {
        history.add(transfer);
        if (transfer.runner == null) {
            return receiver.accept(order, null, transfer::update);
        }
        // Until the peer has read them, the segments and the lease wait here as text.
        Lease lease = order.source().lease();
        long textBytes = 2 * (Receiver.segmentBytes(order) + (lease == null ? 0 : lease.heapBytes()));
        queue.take(textBytes);
        Rpc rpc = transfer.runner.rpc();
        CompletableFuture<Report> answer =
                Futures.attempt(() -> rpc.call(TransferProtocol.START, order, TransferProtocol.ANSWER_TIMEOUT_MS));
        return answer.whenComplete((first, refused) -> queue.giveBack(textBytes));
    }

    Transfer get(String id) {
        Transfer transfer = history.find(id);
        if (transfer == null) {
            throw Problem.of(
                    Code.TRANSFER_NOT_FOUND,
                    "Node %s has no transfer %s. Ask the node that accepted it, which keeps up to the last %d.",
                    self.name(),
                    Text.quote(id),
                    Limits.TRANSFER_HISTORY);
        }
        return transfer;
    }

    List<Transfer> newestFirst(int limit, boolean onlyRunning) {
        return history.newestFirst(limit, onlyRunning);
    }

    public Activity activity() {
        return history.activity();
    }

    CompletableFuture<Transfer> await(Transfer transfer, long waitMs) {
        return awaitAtMost(transfer::whenEnded, waitMs).thenApply(over -> transfer);
    }

    /** Completes when a future of the caller's own does, or the time is up. If too many wait already, that is at once. */
    public CompletableFuture<Void> awaitAtMost(Supplier<CompletableFuture<?>> end, long waitMs) {
        if (waitMs == 0 || !waiters.tryAcquire()) {
            return CompletableFuture.completedFuture(null);
        }
        CompletableFuture<?> waiter = end.get();
        CompletableFuture<Void> over = new CompletableFuture<>();
        Futures.onEnd(waiter, () -> {
            waiters.release();
            over.complete(null);
        });
        timers.deadline(waiter, waitMs, () -> waiter.complete(null));
        return over;
    }

    /** The destination's node keeps a transfer's timeout, unless it is that node that has stopped. */
    private void giveUpOnSilentPeers() {
        for (Transfer transfer : history.running()) {
            Peer runner = transfer.runner;
            if (runner != null && runner.silentForMs() > transfer.timeoutMs + 2L * Peer.HEARTBEAT_MS) {
                cancellations.request(transfer);
                transfer.giveUp(Problem.of(
                        Code.TRANSFER_TIMEOUT,
                        "Peer %s has been silent for longer than timeoutMs, %d. See GET /peers.",
                        runner.node(),
                        transfer.timeoutMs));
            }
        }
    }

    private Problem shuttingDown() {
        return Problem.of(Code.SHUTTING_DOWN, "Node %s is shutting down.", self.name());
    }

    /** Gives running transfers a moment to finish, and fails the rest. */
    @Override
    public void close() {
        closing = true;
        Threads.awaitEnd(
                CompletableFuture.allOf(
                        history.running().stream().map(Transfer::whenEnded).toArray(CompletableFuture<?>[]::new)),
                DRAIN_MS);
        receiver.shutDown(shuttingDown());
        history.running().forEach(transfer -> transfer.giveUp(shuttingDown()));
        checks.cancel();
        closers.forEach(Runnable::run);
    }
}
