package dev.boltmem.cache;

import static java.util.Objects.requireNonNull;

import dev.boltmem.memory.Range;
import org.jspecify.annotations.Nullable;

/** Memory for an entry that nobody else sees until the commit, or the reason why there is none. */
final class Reservation implements AutoCloseable {
    enum Outcome {
        RESERVED,
        PRESENT,
        NO_ROOM,
        NO_PARENT,
        OFF
    }

    final Outcome outcome;
    private final @Nullable LocalCache cache;
    private final @Nullable Entry entry;
    private @Nullable Entry parent;

    Reservation(Outcome outcome) {
        this.outcome = outcome;
        cache = null;
        entry = null;
    }

    /** Takes over both pins. */
    Reservation(LocalCache cache, Entry entry, @Nullable Entry parent) {
        this.cache = cache;
        this.entry = entry;
        this.parent = parent;
        outcome = Outcome.RESERVED;
    }

    Range range() {
        return requireNonNull(entry).range;
    }

    /** A second commit does nothing, so it cannot bring back an entry that has been cleared. */
    synchronized void commit() {
        if (!requireNonNull(entry).isReady()) {
            requireNonNull(cache).commit(entry);
            cache.memory.unpin(parent);
            parent = null;
        }
    }

    /** Call it once. */
    @Override
    public synchronized void close() {
        if (cache != null) {
            cache.memory.unpin(entry);
            cache.memory.unpin(parent);
        }
    }
}
