package dev.boltmem.client;

import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Keeps a region's bytes mapped and from reuse. Its users are the region object, its windows and running calls. */
final class Hold {
    final long number;
    final Users users = new Users(this::end);
    private final Session session;
    private final String slabId;
    private final long offsetInSlab;
    private final AtomicBoolean closed = new AtomicBoolean();
    private @Nullable Slab slab;

    Hold(Session session, long number, JsonObject handle) {
        this.session = session;
        this.number = number;
        this.slabId = handle.text("slab");
        this.offsetInSlab = handle.number("offset");
    }

    /** Only for a user. */
    JsonObject describe() {
        return session.channel
                .call("describe", JsonObject.EMPTY.with("hold", number))
                .body();
    }

    /** Only for a user, who checks the bounds, and stays a user for as long as the buffer can be reached. */
    synchronized ByteBuffer bytes(long offset, int length) {
        if (slab == null) {
            slab = session.slabs.use(slabId);
        }
        long base = slab.address(() -> session.channel.call("map", JsonObject.EMPTY.with("slab", slabId)));
        return new Pointer(base + offsetInSlab + offset)
                .getByteBuffer(0, length)
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Removes the region object from the users. */
    void close() {
        if (closed.compareAndSet(false, true)) {
            users.remove();
        }
    }

    private synchronized void end() {
        if (slab != null) {
            slab.users.remove();
        }
        session.release(this);
    }
}
