package dev.boltmem.client.internal.session;

import com.sun.jna.Pointer;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.concurrent.Users;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Keeps bytes mapped and from reuse: a region's, or those of the cache's entries. Its users are the object that it was
 * taken for, the windows and running calls.
 */
public final class Hold {
    /** Where a region or an entry starts. A region's hold has one. */
    public record Place(String slab, long offset) {}

    final long number;
    public final Users users = new Users(this::end);
    private final Session session;
    private final List<Place> places;
    private final AtomicBoolean closed = new AtomicBoolean();
    private final Map<String, Slab> slabs = new HashMap<>();

    Hold(Session session, long number, List<Place> places) {
        this.session = session;
        this.number = number;
        this.places = places;
    }

    /** Only for a user. The op is one whose request is the hold alone. */
    public JsonObject ask(String op) {
        return session.call(op, JsonObject.EMPTY.with("hold", number)).body();
    }

    /** For a region. */
    public ByteBuffer bytes(long offset, int length) {
        return bytes(0, offset, length);
    }

    /** Only for a user, who checks the bounds, and stays a user for as long as the buffer can be reached. */
    public ByteBuffer bytes(int place, long offset, int length) {
        return new Pointer(address(places.get(place)) + offset)
                .getByteBuffer(0, length)
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    void map() {
        places.forEach(this::address);
    }

    private synchronized long address(Place place) {
        Slab slab = slabs.computeIfAbsent(place.slab(), session::useSlab);
        return slab.address(() -> session.call("map", JsonObject.EMPTY.with("slab", place.slab()))) + place.offset();
    }

    /** Removes the object that it was taken for from the users. */
    public void close() {
        if (closed.compareAndSet(false, true)) {
            users.remove();
        }
    }

    private synchronized void end() {
        slabs.values().forEach(slab -> slab.users.remove());
        session.release(this);
    }
}
