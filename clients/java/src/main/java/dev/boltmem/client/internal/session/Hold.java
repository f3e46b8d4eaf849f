package dev.boltmem.client.internal.session;

import com.sun.jna.Pointer;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.concurrent.Users;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Keeps a region's bytes mapped and from reuse. Its users are the region object, its windows and running calls. */
public final class Hold {
    final long number;
    public final Users users = new Users(this::end);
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
    public JsonObject describe() {
        return session.channel
                .call("describe", JsonObject.EMPTY.with("hold", number))
                .body();
    }

    /** Only for a user, who checks the bounds, and stays a user for as long as the buffer can be reached. */
    public synchronized ByteBuffer bytes(long offset, int length) {
        if (slab == null) {
            slab = session.slabs.use(slabId);
        }
        long base = slab.address(() -> session.channel.call("map", JsonObject.EMPTY.with("slab", slabId)));
        return new Pointer(base + offsetInSlab + offset)
                .getByteBuffer(0, length)
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Removes the region object from the users. */
    public void close() {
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
