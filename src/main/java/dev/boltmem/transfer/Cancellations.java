package dev.boltmem.transfer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.Peers;
import dev.boltmem.transfer.protocol.TransferProtocol;
import dev.boltmem.transfer.receive.Receiver;
import java.util.concurrent.CompletableFuture;

/** Stops transfers, and finds out when no more of their bytes can land. Only the destination's node can say so. */
public final class Cancellations {
    /** Longer than any link takes to settle a batch. */
    private static final long WAIT_MS = 15_000;

    private final Receiver receiver;
    private final Peers peers;
    private final Timers timers;

    Cancellations(Receiver receiver, Peers peers, Timers timers) {
        this.receiver = receiver;
        this.peers = peers;
        this.timers = timers;
    }

    /** Asks for a stop, and does not wait for it. */
    public void request(Transfer transfer) {
        if (transfer.runner == null) {
            receiver.cancel(transfer.id, null);
        } else {
            transfer.runner.rpc().tell(TransferProtocol.CANCEL, new TransferProtocol.TransferRef(transfer.id));
        }
    }

    /** Completes once the transfer has ended and nothing more can land. Fails if that cannot be made sure of. */
    public CompletableFuture<Void> cancel(Transfer transfer) {
        request(transfer);
        CompletableFuture<Transfer> ended = transfer.whenEnded();
        CompletableFuture<Void> settled = ended.thenCompose(this::confirm).exceptionally(failure -> {
            // A released peer cannot be asked, but its last report may have come meanwhile.
            if (transfer.isSettled()) {
                return null;
            }
            throw unsettled(
                    Code.PEER_UNAVAILABLE, transfer.id, Problem.from(failure).detail());
        });
        Futures.onEnd(settled, () -> ended.cancel(false));
        return withinDeadline(transfer.id, settled);
    }

    /** For a transfer that this node ended by itself, because the other had fallen silent. */
    private CompletableFuture<Void> confirm(Transfer transfer) {
        Peer runner = transfer.runner;
        if (transfer.isSettled()) {
            return CompletableFuture.completedFuture(null);
        }
        if (runner == null) {
            return receiver.whenOver(transfer.id);
        }
        return peers.reach(runner.node())
                .thenCompose(peer -> peer.epoch().equals(runner.epoch())
                        ? peer.rpc()
                                .call(TransferProtocol.SETTLE, new TransferProtocol.TransferRef(transfer.id), WAIT_MS)
                        : CompletableFuture.completedFuture(null))
                .thenRun(transfer::markSettled);
    }

    /** Fails the wait for a transfer's or a broadcast's stop if that takes too long. */
    public CompletableFuture<Void> withinDeadline(String id, CompletableFuture<Void> settled) {
        timers.deadline(
                settled,
                WAIT_MS,
                () -> settled.completeExceptionally(
                        unsettled(Code.TRANSFER_TIMEOUT, id, "It has not stopped after " + WAIT_MS + " ms.")));
        return settled;
    }

    private static Problem unsettled(Code code, String id, String cause) {
        return Problem.of(
                code,
                "Bytes of %s may still land, so do not reuse its destination until a cancel has succeeded. %s",
                id,
                cause);
    }
}
