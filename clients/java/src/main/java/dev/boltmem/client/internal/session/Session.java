package dev.boltmem.client.internal.session;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.BrokerGoneException;
import dev.boltmem.client.ClosedException;
import dev.boltmem.client.DeadlineException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.NotLocalException;
import dev.boltmem.client.ProtocolException;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.concurrent.Users;
import dev.boltmem.client.internal.os.Abi;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A worker on the Unix socket. It lasts as long as its broker object is open or any of its holds lasts. */
public final class Session {
    public record Held(JsonObject region, Hold hold) {}

    public record Pinned(JsonObject reply, @Nullable Hold hold) {}

    final Channel channel;
    public final SlabTable slabs;
    private final Users users;
    private final Set<Hold> holds = ConcurrentHashMap.newKeySet();
    private volatile boolean left;

    private Session(Channel channel, SlabTable slabs) {
        this.channel = channel;
        this.slabs = slabs;
        this.users = new Users(() -> {
            channel.close();
            slabs.users.remove();
        });
    }

    /** The message of its {@link NotLocalException} is a clause, for the caller to complete. */
    public static Session open(String path, String epoch, Duration timeout) {
        Deadline deadline = Deadline.after(timeout);
        try {
            Abi abi = Abi.of(System.getProperty("os.name"), System.getProperty("os.arch"));
            Frames frames = Frames.greet(abi, path, epoch, false, deadline);
            try {
                return new Session(new Channel(frames, path, timeout), SlabTable.join(abi, path, epoch, deadline));
            } catch (IOException | RuntimeException failure) {
                frames.close();
                throw failure;
            }
        } catch (IOException | ApiException.Forbidden | ProtocolException failure) {
            throw new NotLocalException(
                    "its socket " + path + " cannot be used from here (" + failure.getMessage() + ")");
        } catch (LinkageError failure) {
            throw new NotLocalException("JNA cannot be loaded (" + failure + ")");
        }
    }

    public JsonObject ask(String op, JsonObject body) {
        enter();
        try {
            return channel.call(op, body).body();
        } finally {
            users.remove();
        }
    }

    /** Releases have no reply, but the answer to any later request shows that they have been served. */
    public void awaitReleases() {
        try {
            ask("describe", JsonObject.EMPTY.with("hold", 0));
        } catch (ApiException.InvalidRequest noSuchHold) {
            // That is the answer.
        }
    }

    /** For {@code create} and {@code open}. */
    public Held hold(String op, JsonObject body) {
        enter();
        Held held;
        try {
            JsonObject reply = channel.call(op, body).body();
            JsonObject region = reply.object("region");
            JsonObject handle = region.object("handle");
            Hold.Place place = new Hold.Place(handle.text("slab"), handle.number("offset"));
            held = new Held(region, new Hold(this, reply.number("hold"), List.of(place)));
        } catch (RuntimeException failure) {
            users.remove();
            throw failure;
        }
        holds.add(held.hold());
        if (left) {
            // Another thread's leave() may have missed this region.
            channel.post("leave", JsonObject.EMPTY);
            held.hold().close();
            throw closed();
        }
        return held;
    }

    /**
     * For the cache's ops, whose reply may have a hold. Its places are mapped at once, so that using them asks nothing
     * more of the broker. {@link #leave} does not end it.
     */
    public Pinned pin(String op, JsonObject body, Duration wait, Function<JsonObject, List<Hold.Place>> places) {
        enter();
        Hold hold = null;
        try {
            JsonObject reply = channel.call(op, body, wait).body();
            if (reply.has("hold")) {
                hold = new Hold(this, reply.number("hold"), places.apply(reply));
                users.tryAdd();
                hold.map();
            }
            return new Pinned(reply, hold);
        } catch (RuntimeException failure) {
            if (hold != null) {
                hold.close();
            }
            throw failure;
        } finally {
            users.remove();
        }
    }

    void release(Hold hold) {
        holds.remove(hold);
        channel.post("release", JsonObject.EMPTY.with("hold", hold.number));
        users.remove();
    }

    /** Deletes the regions that this worker owns, and ends each hold that has no window. Call it once. */
    public void leave() {
        left = true;
        holds.forEach(Hold::close);
        try {
            channel.call("leave", JsonObject.EMPTY);
        } catch (DeadlineException stalled) {
            channel.post("leave", JsonObject.EMPTY);
        } catch (BrokerGoneException gone) {
            // Its regions have gone already.
        } finally {
            users.remove();
        }
    }

    private void enter() {
        if (left || !users.tryAdd()) {
            throw closed();
        }
    }

    private static ClosedException closed() {
        return new ClosedException("The connection to the broker is closed. Call Broker.connect() again.");
    }
}
