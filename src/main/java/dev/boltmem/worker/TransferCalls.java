package dev.boltmem.worker;

import dev.boltmem.wire.Message;
import java.util.concurrent.CompletableFuture;

/** Serves a connection for transfers, which spares a worker on this machine the cost of HTTP. */
@FunctionalInterface
public interface TransferCalls {
    /** Reads the request before it returns. The reply has a deadline of its own. */
    CompletableFuture<?> serve(Message request);
}
