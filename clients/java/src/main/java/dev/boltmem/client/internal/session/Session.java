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
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A worker on the Unix socket. It lasts as long as its broker object is open or any of its holds lasts. */
public final class Session {
    public record Held(JsonObject region, Hold hold) {}

    public record Pinned(JsonObject reply, @Nullable Hold hold) {}

    // A reconnection replaces these three.
    volatile TransferSocket transfers;
    volatile Channel channel;
    volatile SlabTable slabs;
    final Users users = new Users(this::end);
    private volatile @Nullable Reconnection reconnection;
    private final Set<Hold> holds = ConcurrentHashMap.newKeySet();
    private volatile boolean left;

    private Session(Channel channel, SlabTable slabs, TransferSocket transfers) {
        this.transfers = transfers;
        this.channel = channel;
        this.slabs = slabs;
    }

    private void end() {
        channel.close();
        transfers.close();
        if (reconnection != null) {
            slabs.removeListener(reconnection);
        }
        slabs.users.remove();
    }

    /** The message of its {@link NotLocalException} is a clause, for the caller to complete. */
    public static Session open(String path, String epoch, @Nullable String token, Duration timeout, boolean reconnect) {
        Deadline deadline = Deadline.after(timeout);
        try {
            Abi abi = Abi.of(System.getProperty("os.name"), System.getProperty("os.arch"));
            JsonObject hello = reconnect ? Reconnection.newHello() : JsonObject.EMPTY;
            Frames frames = Frames.greet(abi, path, epoch, hello, deadline);
            try {
                Session session = new Session(
                        new Channel(frames, path, timeout),
                        SlabTable.join(abi, path, epoch, deadline),
                        new TransferSocket(abi, path, epoch, token, timeout));
                if (reconnect) {
                    Reconnection reconnection = new Reconnection(session, abi, path, hello, epoch, timeout);
                    session.reconnection = reconnection;
                    session.slabs.whenGone(reconnection);
                }
                return session;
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

    /** Throws if the broker has gone. A session that reconnects first waits for the next. */
    public void check() {
        repeating(() -> {
            slabs.checkBrokerAlive();
            return this;
        });
    }

    public TransferSocket transfers() {
        return transfers;
    }

    Slab useSlab(String id) {
        return repeating(() -> slabs.use(id));
    }

    Frames.Frame call(String op, JsonObject body) {
        return repeating(() -> channel.call(op, body));
    }

    private <T> T repeating(Supplier<T> call) {
        Reconnection current = reconnection;
        return current == null ? call.get() : current.repeating(call);
    }

    boolean hasLeft() {
        return left;
    }

    public JsonObject ask(String op, JsonObject body) {
        enter();
        Channel first = channel;
        try {
            return call(op, body).body();
        } catch (ApiException.RegionNotFound missing) {
            if (op.equals("delete") && !first.equals(channel)) {
                return JsonObject.EMPTY; // The earlier broker may have deleted it, and not lived to say so.
            }
            throw missing;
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
            held = repeating(() -> channel.call(op, body, Duration.ZERO, reply -> heldIn(op, reply.body())));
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

    private Held heldIn(String op, JsonObject reply) {
        JsonObject region = reply.object("region");
        JsonObject handle = region.object("handle");
        Hold.Place place = new Hold.Place(handle.text("slab"), handle.number("offset"));
        if (reconnection != null) {
            reconnection.noteHold(op, reply.number("hold"), region.text("id"));
        }
        return new Held(region, new Hold(this, reply.number("hold"), List.of(place)));
    }

    /**
     * For the cache's ops, whose reply may have a hold. Its places are mapped at once, so that using them asks nothing
     * more of the broker. {@link #leave} does not end it.
     */
    public Pinned pin(String op, JsonObject body, Duration wait, Function<JsonObject, List<Hold.Place>> places) {
        enter();
        Hold hold = null;
        try {
            JsonObject reply = channel.call(op, body, wait, Frames.Frame::body);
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
        if (reconnection != null) {
            reconnection.noteRelease(hold.number);
        }
        channel.post("release", JsonObject.EMPTY.with("hold", hold.number));
        users.remove();
    }

    /** Deletes the regions that this worker owns, and ends each hold that has no window. Call it once. */
    public void leave() {
        left = true;
        transfers.close();
        holds.forEach(Hold::close);
        try {
            channel.call("leave", JsonObject.EMPTY);
        } catch (DeadlineException | BrokerGoneException unanswered) {
            channel.post("leave", JsonObject.EMPTY);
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
