package dev.boltmem.region;

import dev.boltmem.memory.Range;
import java.util.concurrent.CompletableFuture;

/** Gives one region a memory registration of its own, whose rkey a worker's queue pair can use. */
public interface RemoteAccess {
    /** Throws if no device can do it at present. */
    void checkPossible();

    /** Returns within a deadline. After a failure, too, the range must be revoked before it is reused. */
    void expose(Range range, long size);

    /** Replaces the key with one that can only read. Completes once the old key is dead. */
    CompletableFuture<Void> makeReadOnly(Range range);

    /** Completes once no key reaches the range. If a link process cannot be ended, that is never. */
    CompletableFuture<Void> revoke(Range range);
}
