package dev.boltmem.peer;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Futures;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Timers;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import dev.boltmem.wire.Rpc;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One session with another broker. When it ends, all that hangs on it ends, and a new session starts afresh. */
public final class Peer {
    /** Opens further connections of the session. Only the side that dialled can, as the other may be unreachable. */
    @FunctionalInterface
    interface StreamDialer {
        NativeSocket dial(String purpose) throws IOException;
    }

    public static final int HEARTBEAT_MS = 250;
    static final int SILENCE_TIMEOUT_MS = 4000;

    private static final Op<Message.Empty, Message.Empty> HEARTBEAT = Op.notice("heartbeat", Message.Empty.class);

    private final NodeIdentity identity;
    private final String session;
    private final String address;
    private final int peerPort;
    private final Rpc rpc;
    private final Clock clock;
    private final @Nullable StreamDialer dialer;
    private final CompletableFuture<Void> ready = new CompletableFuture<>();
    private final List<Link> links = new CopyOnWriteArrayList<>();
    private final List<Runnable> linkListeners = new CopyOnWriteArrayList<>();
    private final Map<String, BiConsumer<String, NativeSocket>> streamHandlers = new ConcurrentHashMap<>();
    private volatile String whyNoRdma = "The two nodes have not compared their RDMA ports yet.";
    private volatile long lastHeardNanos;

    Peer(Hello hello, String address, Rpc rpc, Clock clock, @Nullable StreamDialer dialer) {
        this.identity = new NodeIdentity(hello.node(), hello.epoch());
        this.session = hello.session();
        this.peerPort = hello.peerPort();
        this.address = address;
        this.rpc = rpc;
        this.clock = clock;
        this.dialer = dialer;
        lastHeardNanos = clock.monotonicTime();
        rpc.on(HEARTBEAT, beat -> {
            lastHeardNanos = clock.monotonicTime();
            ready.complete(null);
        });
    }

    /** Serves the session on the calling thread until it ends. */
    void run(Timers timers) {
        Runnable beat = () -> rpc.tell(HEARTBEAT, Message.EMPTY);
        Timers.Scheduled heartbeat = timers.every(HEARTBEAT_MS, beat);
        beat.run();
        try {
            rpc.run(SILENCE_TIMEOUT_MS, SILENCE_TIMEOUT_MS);
        } finally {
            heartbeat.cancel();
        }
    }

    public String node() {
        return identity.name();
    }

    String epoch() {
        return identity.epoch();
    }

    String session() {
        return session;
    }

    String address() {
        return address;
    }

    public int peerPort() {
        return peerPort;
    }

    public Rpc rpc() {
        return rpc;
    }

    public long silentForMs() {
        return TimeUnit.NANOSECONDS.toMillis(clock.monotonicTime() - lastHeardNanos);
    }

    public boolean isAlive() {
        return !rpc.ended().isDone();
    }

    /** Runs once the other side has the session too, and so accepts its streams. */
    public void whenReady(Runnable action) {
        Futures.onEnd(ready, action);
    }

    public void whenEnded(Consumer<Problem> action) {
        Futures.then(rpc.ended(), action, action);
    }

    public boolean isDialer() {
        return dialer != null;
    }

    /** Opens an authenticated connection. A purpose is a kind, a colon, and whatever that kind needs. May block. */
    public NativeSocket dial(String kind, String detail) throws IOException {
        return requireNonNull(dialer).dial(kind + ":" + detail);
    }

    /** The handler gets each stream of this kind with its detail, owns it, and must not block. */
    public void acceptStreams(String kind, BiConsumer<String, NativeSocket> handler) {
        streamHandlers.put(kind, handler);
    }

    void accept(String purpose, NativeSocket stream) {
        String[] kindAndDetail = purpose.split(":", 2);
        BiConsumer<String, NativeSocket> handler = streamHandlers.get(kindAndDetail[0]);
        if (handler == null || kindAndDetail.length != 2) {
            stream.close();
        } else {
            handler.accept(kindAndDetail[1], stream);
        }
    }

    public List<Link> links() {
        return Collections.unmodifiableList(links);
    }

    public void addLink(Link link) {
        links.add(link);
        linksChanged();
    }

    public void removeLink(Link link) {
        links.remove(link);
        linksChanged();
    }

    /** A link calls this when its state or its window has changed. */
    public void linksChanged() {
        linkListeners.forEach(Runnable::run);
    }

    public void onLinksChanged(Runnable listener) {
        linkListeners.add(listener);
    }

    /** Why there is no RDMA link at all, up or down. */
    public String whyNoRdma() {
        return whyNoRdma;
    }

    public void setWhyNoRdma(String reason) {
        whyNoRdma = reason;
    }
}
