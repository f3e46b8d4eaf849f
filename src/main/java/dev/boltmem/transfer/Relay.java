package dev.boltmem.transfer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Futures;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Threads;
import dev.boltmem.peer.Batch;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.peer.Transport;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Regions;
import io.micrometer.core.instrument.Clock;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;

/**
 * Fetches a batch through other nodes. Each asks its neighbour to stage the batch in scratch memory, and then fetches
 * it from there as from any source, so every hop is checked and takes its turn on its link.
 */
final class Relay implements PeerService, AutoCloseable {
    private static final int MOST_STAGED_BATCHES = 128;
    private static final long HOP_TIMEOUT_MS = 60_000;

    private final Peers peers;
    private final Regions regions;
    private final Leases leases;
    private final Dispatchers dispatchers;
    private final Clock clock;
    private final Semaphore room = new Semaphore(MOST_STAGED_BATCHES);
    // Taking memory may mean making a slab, which the thread that reads a peer's messages cannot wait for.
    private final ExecutorService allocators = Threads.pool("relay", 1, MOST_STAGED_BATCHES);

    Relay(Peers peers, Regions regions, Leases leases, Dispatchers dispatchers, Clock clock) {
        this.peers = peers;
        this.regions = regions;
        this.leases = leases;
        this.dispatchers = dispatchers;
        this.clock = clock;
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc().serveLater(TransferProtocol.STAGE, request -> stage(peer, request));
    }

    /** The hops run from a neighbour to the source. Completes once no byte of the batch can land. */
    CompletableFuture<Void> fetch(List<String> hops, Transport transport, Batch batch) {
        return Futures.attempt(() -> {
            Peer neighbour = peers.neighbour(hops.get(0));
            if (hops.size() == 1) {
                return fetchFrom(neighbour, transport, batch.lease(), batch.pieces(), batch);
            }
            TransferProtocol.Stage request = new TransferProtocol.Stage(
                    hops.subList(1, hops.size()), transport, batch.lease(), packed(batch.pieces(), 1));
            CompletableFuture<TransferProtocol.LeaseRef> staged =
                    neighbour.rpc().call(TransferProtocol.STAGE, request, TransferProtocol.ANSWER_TIMEOUT_MS);
            CompletableFuture<TransferProtocol.LeaseRef> stillWanted = staged.copy();
            Futures.onEnd(batch.unwanted(), () -> stillWanted.completeExceptionally(unwanted()));
            CompletableFuture<Void> fetched = stillWanted.thenCompose(
                    scratch -> fetchFrom(neighbour, transport, scratch.number(), packed(batch.pieces(), 0), batch));
            Futures.then(
                    staged,
                    scratch ->
                            Futures.onEnd(fetched, () -> neighbour.rpc().tell(TransferProtocol.CLOSE_SOURCE, scratch)),
                    nothingToClose -> {});
            return fetched;
        });
    }

    /** The pieces with one column, the source's or the destination's, as they lie end to end in scratch memory. */
    private static long[] packed(long[] pieces, int column) {
        long[] packed = pieces.clone();
        long offset = 0;
        for (int i = 0; i < packed.length; i += 3) {
            packed[i + column] = offset;
            offset += packed[i + 2];
        }
        return packed;
    }

    private CompletableFuture<Void> fetchFrom(
            Peer neighbour, Transport transport, long lease, long[] pieces, Batch batch) {
        Flow flow = new Flow(
                Route.oneHop(neighbour, transport),
                lease,
                new Segments(pieces),
                batch.destination(),
                HOP_TIMEOUT_MS,
                clock);
        dispatchers.serial.execute(() -> dispatchers.start(flow));
        Futures.onEnd(batch.unwanted(), () -> dispatchers.serial.execute(() -> dispatchers.stop(flow, unwanted())));
        return flow.over();
    }

    private static Problem unwanted() {
        return Problem.of(Code.LINK_FAILED, "The batch was no longer wanted.");
    }

    private CompletableFuture<TransferProtocol.LeaseRef> stage(Peer reader, TransferProtocol.Stage request) {
        Segments pieces = new Segments(request.pieces());
        long bytes = pieces.bytes();
        Limits.checkBetween("Bytes in a relayed batch", bytes, 1, RelayLink.APPETITE.bytes());
        Limits.checkBetween("Hops of a relayed batch", request.hops().size(), 1, Limits.PEERS);
        pieces.planned().checkWithinDestination("scratch", bytes);
        if (!room.tryAcquire()) {
            throw Problem.of(Code.LIMIT_EXCEEDED, "It is staging %d batches, which is the limit.", MOST_STAGED_BATCHES);
        }
        CompletableFuture<TransferProtocol.LeaseRef> staged = Futures.supply(
                        allocators, () -> regions.scratch(bytes, new Holder("relay", reader.node(), null)))
                .thenCompose(scratch -> fill(scratch, reader, request));
        Futures.onEnd(staged, room::release);
        return staged;
    }

    private CompletableFuture<TransferProtocol.LeaseRef> fill(
            Hold scratch, Peer reader, TransferProtocol.Stage request) {
        Batch batch = new Batch(request.lease(), scratch, request.pieces(), () -> {});
        CompletableFuture<Void> filled = fetch(request.hops(), request.transport(), batch);
        Futures.then(filled, kept -> {}, failed -> scratch.close());
        return filled.thenApply(done -> new TransferProtocol.LeaseRef(leases.lend(reader, scratch)));
    }

    @Override
    public void close() {
        allocators.shutdown();
    }
}
