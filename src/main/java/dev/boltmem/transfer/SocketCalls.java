package dev.boltmem.transfer;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.transfer.protocol.TransferRequest;
import dev.boltmem.wire.Message;
import dev.boltmem.worker.TransferCalls;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What {@link TransferController} does for REST, for the Unix socket. */
public final class SocketCalls implements TransferCalls {
    record Await(@Nullable String transfer, @Nullable Long waitMs) {}

    /** A waiting connection keeps a thread, which would not notice that its worker has gone. */
    private static final long MAX_WAIT_MS = 1000;

    private final Transfers transfers;

    public SocketCalls(Transfers transfers) {
        this.transfers = transfers;
    }

    @Override
    public CompletableFuture<TransferView> serve(Message request) {
        CompletableFuture<Transfer> transfer = switch (request.op()) {
            case "start" -> transfers.submit(request.strictBody(TransferRequest.class));
            case "await" -> await(request.strictBody(Await.class));
            default ->
                throw Problem.invalid(
                        "A connection for transfers takes start and await, not %s.", Text.quote(request.op()));
        };
        return transfer.thenApply(Transfer::view);
    }

    private CompletableFuture<Transfer> await(Await request) {
        long waitMs = Limits.checkBetween("waitMs", Problem.required("waitMs", request.waitMs()), 0, MAX_WAIT_MS);
        return transfers.await(transfers.get(Problem.required("transfer", request.transfer())), waitMs);
    }
}
