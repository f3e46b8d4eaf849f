package dev.boltmem.client.internal.session;

import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.BrokerGoneException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.os.Abi;
import java.io.IOException;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Declares a session's holds to the next broker, and only then closes the connection that stood for them. */
final class Reconnection implements Runnable {
    private static final long RETRY_MS = 100;
    private static final int HOLDS_AT_ONCE = 10_000;

    private final Session session;
    private final Abi abi;
    private final String path;
    private final JsonObject hello;
    private final Duration timeout;
    private final Map<Long, String> held = new ConcurrentHashMap<>();
    private volatile String epoch;
    private volatile long lastHold;
    private volatile @Nullable String lastCreated;
    /** Opened, and replaced itself, once the next broker is connected. */
    private volatile CountDownLatch replaced = new CountDownLatch(1);

    Reconnection(Session session, Abi abi, String path, JsonObject hello, String epoch, Duration timeout) {
        this.session = session;
        this.abi = abi;
        this.path = path;
        this.hello = hello;
        this.epoch = epoch;
        this.timeout = timeout;
    }

    static JsonObject newHello() {
        return JsonObject.EMPTY.with("worker", "wr_" + HexFormat.of().toHexDigits(new SecureRandom().nextLong()));
    }

    /** Call it before the connection's next exchange. */
    void noteHold(String op, long number, String regionId) {
        lastHold = number;
        held.put(number, regionId);
        if (op.equals("create")) {
            lastCreated = regionId;
        }
    }

    void noteRelease(long number) {
        held.remove(number);
    }

    /** Tries again with each new broker, until the timeout. */
    <T> T repeating(Supplier<T> call) {
        Deadline deadline = Deadline.after(timeout);
        while (true) {
            CountDownLatch next = replaced;
            try {
                return call.get();
            } catch (BrokerGoneException gone) {
                await(next, deadline);
            }
        }
    }

    private void await(CountDownLatch next, Deadline deadline) {
        try {
            if (!next.await(deadline.leftMs(), TimeUnit.MILLISECONDS)) {
                throw new BrokerGoneException(path, timeout);
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw BoltmemException.interrupted(interrupted);
        }
    }

    /** For as long as the session lasts. Nobody waits for it without a deadline. */
    @Override
    public void run() {
        if (session.users.tryAdd()) {
            try {
                reconnect();
            } catch (IOException | BoltmemException stillAway) {
                var unused = Background.after(RETRY_MS, () -> Background.run(this));
            } finally {
                session.users.remove();
            }
        }
    }

    private void reconnect() throws IOException {
        Deadline deadline = Deadline.after(timeout);
        Frames frames = Frames.greet(abi, path, null, hello, deadline);
        Channel channel = new Channel(frames, path, timeout);
        SlabTable slabs = null;
        try {
            slabs = SlabTable.join(abi, path, frames.epoch(), deadline);
            if (!frames.epoch().equals(epoch)) { // Or else only the stream of events had ended.
                moveTo(channel, frames.epoch());
            }
            SlabTable joined = slabs;
            slabs = session.slabs;
            session.slabs = joined;
        } finally {
            if (!channel.equals(session.channel)) {
                channel.close();
            }
            if (slabs != null) {
                slabs.users.remove();
            }
        }
        CountDownLatch earlier = replaced;
        replaced = new CountDownLatch(1);
        earlier.countDown();
        session.slabs.whenGone(this);
    }

    private void moveTo(Channel channel, String nextEpoch) {
        Channel earlier = session.channel;
        try {
            // Another thread may still be reading the earlier broker's last reply, which comes before this.
            earlier.call("describe", JsonObject.EMPTY.with("hold", 0));
        } catch (BrokerGoneException expected) {
            // No reply can follow.
        }
        List<Map.Entry<Long, String>> all = List.copyOf(new HashMap<>(held).entrySet());
        JsonObject known =
                JsonObject.EMPTY.with("lastHold", lastHold).with("epoch", epoch).with("lastCreated", lastCreated);
        for (int start = 0; start <= all.size(); start += HOLDS_AT_ONCE) {
            Map<String, String> some = new HashMap<>();
            all.subList(start, Math.min(all.size(), start + HOLDS_AT_ONCE))
                    .forEach(hold -> some.put(hold.getKey().toString(), hold.getValue()));
            channel.call("resume", known.with("holds", JsonObject.of(some)));
        }
        epoch = nextEpoch;
        lastCreated = null;
        session.channel = channel;
        session.transfers = session.transfers.replacedFor(nextEpoch);
        earlier.close();
        // What was sent meanwhile may have gone to the earlier connection.
        all.stream()
                .filter(hold -> !held.containsKey(hold.getKey()))
                .forEach(hold -> channel.post("release", JsonObject.EMPTY.with("hold", hold.getKey())));
        if (session.hasLeft()) {
            channel.post("leave", JsonObject.EMPTY);
        }
    }
}
