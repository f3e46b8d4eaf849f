package dev.boltmem.client.internal.session;

import dev.boltmem.client.BrokerGoneException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.concurrent.Users;
import dev.boltmem.client.internal.os.Abi;
import java.io.IOException;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The slabs of one run of one broker, shared by this process's sessions with it. It follows the broker's events. */
public final class SlabTable {
    private static final Map<String, SlabTable> BY_EPOCH = new ConcurrentHashMap<>();

    final Users users;
    private final Abi abi;
    private final String path;
    private final Map<String, Slab> slabs = new HashMap<>();
    private final Set<Runnable> listeners = new HashSet<>();
    private volatile boolean brokerGone;

    private SlabTable(Abi abi, String path, Frames events) {
        this.abi = abi;
        this.path = path;
        this.users = new Users(events.socket::hangUp);
    }

    /** The caller becomes one of the table's users. */
    static SlabTable join(Abi abi, String path, String epoch, Deadline deadline) throws IOException {
        SlabTable known = BY_EPOCH.get(epoch);
        if (known != null && known.users.tryAdd()) {
            return known;
        }
        // Connecting outside any lock keeps one slow broker from delaying connections to others.
        Frames events = Frames.greet(abi, path, epoch, JsonObject.EMPTY.with("events", true), deadline);
        SlabTable fresh = new SlabTable(abi, path, events);
        SlabTable chosen = BY_EPOCH.merge(epoch, fresh, (other, ours) -> other.users.tryAdd() ? other : ours);
        if (fresh.equals(chosen)) {
            Background.run(() -> fresh.follow(epoch, events));
        } else {
            events.close();
        }
        return chosen;
    }

    /** The listener runs once, on a thread of its own. */
    synchronized void whenGone(Runnable listener) {
        if (brokerGone) {
            Background.run(listener);
        } else {
            listeners.add(listener);
        }
    }

    synchronized void removeListener(Runnable listener) {
        listeners.remove(listener);
    }

    void checkBrokerAlive() {
        if (brokerGone) {
            throw new BrokerGoneException(path);
        }
    }

    /** The caller becomes one of the slab's users. It has a hold in the slab, which therefore cannot be retired. */
    synchronized Slab use(String id) {
        checkBrokerAlive();
        Slab slab = slabs.computeIfAbsent(id, unused -> new Slab(abi));
        slab.users.tryAdd();
        return slab;
    }

    private void follow(String epoch, Frames events) {
        try (events) {
            while (true) {
                // This read lasts as long as the broker does. Nobody waits for it.
                Frames.Frame event = events.receive(Deadline.after(ChronoUnit.FOREVER.getDuration()));
                if (event.op().equals("retired")) {
                    forget(event.body().text("slab"));
                }
            }
        } catch (IOException ended) {
            // The broker has gone, or the last session has.
        } finally {
            BY_EPOCH.remove(epoch, this);
            forgetAll();
        }
    }

    private synchronized void forget(String id) {
        Slab slab = slabs.remove(id);
        if (slab != null) {
            slab.users.remove();
        }
    }

    private synchronized void forgetAll() {
        brokerGone = true;
        List.copyOf(slabs.keySet()).forEach(this::forget);
        listeners.forEach(Background::run);
        listeners.clear();
    }
}
