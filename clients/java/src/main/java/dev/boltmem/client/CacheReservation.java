package dev.boltmem.client;

import dev.boltmem.client.internal.session.Hold;
import dev.boltmem.client.internal.session.Session;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Memory for an entry, to be filled in place. The entry appears at {@link #commit}. A close before that leaves nothing. */
public final class CacheReservation implements AutoCloseable {
    private final CacheConnections connections;
    private final NewEntry entry;
    /** Kept until the end, so that the commit does not wait behind another thread's lookup. */
    private final @Nullable Client client;

    private final @Nullable Hold hold;
    private final boolean present;
    private @Nullable EntryMemory memory;
    private boolean ended;

    CacheReservation(CacheConnections connections, NewEntry entry) {
        Client taken = connections.take();
        Optional<Session.Pinned> answer = taken != null && taken.isLocal()
                ? connections.attempt(() -> SocketCache.reserve(taken.session(), entry))
                : Optional.empty();
        this.connections = connections;
        this.entry = entry;
        this.client = taken;
        this.hold = answer.map(Session.Pinned::hold).orElse(null);
        this.present = answer.filter(pinned -> pinned.reply().text("outcome").equals("present"))
                .isPresent();
        this.memory = hold == null ? null : new EntryMemory(hold);
    }

    /**
     * False if the broker has the entry already, or will not take it. Filling it is then harmless, and may be skipped.
     * Over HTTP the broker is not asked before the commit.
     */
    public boolean isWanted() {
        return hold != null || (client != null && !client.isLocal());
    }

    /** Little-endian, and not zeroed. It must not be written after the commit, which Java cannot prevent. */
    public synchronized ByteBuffer window() {
        return memory().window(0, entry.size, false);
    }

    /** Copies what remains of the buffer to this offset in the entry, and moves the buffer's position on. */
    public synchronized void write(int offset, ByteBuffer source) {
        if (offset < 0 || source.remaining() > entry.size - offset) {
            throw ApiException.of(
                    "out_of_range",
                    416,
                    source.remaining() + " bytes at offset " + offset + " do not lie within the entry, which has "
                            + entry.size + ".");
        }
        memory().use(0, entry.size, bytes -> bytes.position(offset).put(source));
    }

    /** Ends the reservation, and returns whether the broker has the entry now. */
    public synchronized boolean commit() {
        checkOpen();
        try {
            return isWanted() ? memory().use(0, entry.size, this::store) : present;
        } finally {
            close();
        }
    }

    /** Fills the entry and commits it. Only shared memory needs a copy for that. */
    synchronized boolean commit(ByteBuffer whole) {
        if (hold == null) {
            memory = new EntryMemory(List.of(whole));
        } else {
            write(0, whole);
        }
        return commit();
    }

    private boolean store(ByteBuffer bytes) {
        return connections
                .attempt(() -> hold != null
                        ? SocketCache.commit(hold)
                        : client != null && HttpCache.upload(client.http(), entry, bytes))
                .orElse(false);
    }

    private EntryMemory memory() {
        checkOpen();
        if (memory == null) {
            memory = new EntryMemory(List.of(ByteBuffer.allocate(entry.size)));
        }
        return memory;
    }

    private void checkOpen() {
        if (ended) {
            throw new ClosedException("The reservation has been committed or closed.");
        }
    }

    @Override
    public synchronized void close() {
        if (ended) {
            return;
        }
        ended = true;
        if (memory != null) {
            memory.close();
        }
        if (client != null) {
            connections.putBack(client);
        }
    }
}
