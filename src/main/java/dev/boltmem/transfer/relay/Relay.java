package dev.boltmem.transfer.relay;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.transfer.protocol.Segments;
import dev.boltmem.transfer.protocol.TransferProtocol;
import dev.boltmem.transfer.schedule.Dispatchers;
import dev.boltmem.transfer.schedule.Flow;
import dev.boltmem.transfer.schedule.Route;
import dev.boltmem.transfer.source.Leases;
import io.micrometer.core.instrument.Clock;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Fetches a batch through other nodes. Each asks its neighbour to stage the batch in scratch memory, and then fetches
 * it from there as from any source, so every hop is checked and takes its turn on its link.
 */
public final class Relay implements PeerService {
    private static final String FULL = "There is no room to relay on ";
    private static final long HOP_TIMEOUT_MS = 60_000;

    private final Peers peers;
    private final Buffers buffers;
    private final Leases leases;
    private final Dispatchers dispatchers;
    private final Clock clock;

    public Relay(Peers peers, Buffers buffers, Leases leases, Dispatchers dispatchers, Clock clock) {
        this.peers = peers;
        this.buffers = buffers;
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
            CompletableFuture<TransferProtocol.LeaseRef> stillWanted = staged.exceptionally(failure -> {
                throw naming(neighbour, Problem.from(failure));
            });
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

    /** A relay's refusal does not say whose it is, so the first node to hear it does. */
    private static Problem naming(Peer relay, Problem problem) {
        boolean isFull = problem.code() == Code.NO_ROOM || problem.code() == Code.LIMIT_EXCEEDED;
        return isFull && !problem.detail().startsWith(FULL)
                ? Problem.of(Code.NO_ROOM, "%s%s. %s", FULL, relay.node(), problem.detail())
                : problem;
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
        Limits.checkBetween("Bytes in a relayed batch", bytes, 1, RelayLink.BATCH_LIMIT.bytes());
        Limits.checkBetween("Hops of a relayed batch", request.hops().size(), 1, Limits.PEERS);
        pieces.planned().checkWithinDestination("scratch", bytes);
        return buffers.take(request.hops(), bytes, new Holder("relay", reader.node(), null))
                .thenCompose(scratch -> fill(scratch, reader, request));
    }

    private CompletableFuture<TransferProtocol.LeaseRef> fill(
            Hold scratch, Peer reader, TransferProtocol.Stage request) {
        Batch batch = new Batch(request.lease(), scratch, request.pieces(), () -> {});
        CompletableFuture<Void> filled = fetch(request.hops(), request.transport(), batch);
        Futures.then(filled, kept -> {}, failed -> scratch.close());
        return filled.thenApply(done -> new TransferProtocol.LeaseRef(leases.lend(reader, scratch)));
    }
}
