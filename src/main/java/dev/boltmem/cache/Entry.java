package dev.boltmem.cache;

import dev.boltmem.memory.Range;
import java.util.concurrent.CompletableFuture;

/** An entry in memory. Its bytes stay where they are while it is pinned, and may be moved or evicted otherwise. */
final class Entry extends Index.Item {
    /** Completes once the bytes are in place, with where they came from. It fails if they could not be had. */
    final CompletableFuture<String> loaded = new CompletableFuture<>();

    volatile Range range;

    Entry(EntryInfo info, Range range) {
        super(info);
        this.range = range;
    }

    boolean isReady() {
        return loaded.isDone() && !loaded.isCompletedExceptionally();
    }
}
