package dev.boltmem.peer;

import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.link.Link;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import dev.boltmem.wire.Rpc;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One session with another broker. When it ends, all that hangs on it ends, and a new session starts afresh. */
public final class Peer {
    /** Opens further connections of the session. Only the side that dialled can, as the other may be unreachable. */
    @FunctionalInterface
    interface StreamDialer {
        NativeSocket dial(@Nullable Cable over, String purpose) throws IOException;
    }

    /** Where the other node is. Only the side of a direct session that dialled has a dialer. */
    record Location(
            String address, boolean isDirect, @Nullable StreamDialer dialer) {
        static Location through(List<String> relays) {
            return new Location("through " + String.join(", ", relays), false, null);
        }
    }

    record CallBack(long number, String purpose) {}

    public static final int HEARTBEAT_MS = 250;
    static final int SILENCE_TIMEOUT_MS = 4000;

    private static final Op<Message.Empty, Message.Empty> HEARTBEAT = Op.notice("heartbeat", Message.Empty.class);

    private static final Op<CallBack, Message.Empty> CALL_BACK = Op.notice("stream.callBack", CallBack.class);
    private static final String CALL_BACK_KIND = "callBack";

    private final NodeIdentity identity;
    private final String session;
    private final Location location;
    private final boolean encrypted;
    private final int peerPort;
    private final List<String> features;
    private final Rpc rpc;
    private final Clock clock;
    private final Map<String, CompletableFuture<NativeSocket>> awaitedStreams = new ConcurrentHashMap<>();
    private final Semaphore callBackPlaces = new Semaphore(Limits.PEERS);
    private final AtomicLong lastCallBack = new AtomicLong();
    private final CompletableFuture<Void> ready = new CompletableFuture<>();
    private final List<Link> links = new CopyOnWriteArrayList<>();
    private final List<Runnable> linkListeners = new CopyOnWriteArrayList<>();
    private final List<Runnable> cableListeners = new CopyOnWriteArrayList<>();
    private final Map<String, BiConsumer<String, NativeSocket>> streamHandlers = new ConcurrentHashMap<>();
    private volatile String whyNoRdma = "The two nodes have not compared their RDMA ports yet.";
    private volatile @Nullable Cable dataCable;
    private volatile long lastHeardNanos;

    Peer(Hello hello, Location location, boolean encrypted, Rpc rpc, Clock clock) {
        this.identity = new NodeIdentity(hello.node(), hello.epoch());
        this.session = hello.session();
        this.peerPort = hello.peerPort();
        this.features = Objects.requireNonNullElse(hello.features(), List.of());
        this.location = location;
        this.encrypted = encrypted;
        this.rpc = rpc;
        this.clock = clock;

        lastHeardNanos = clock.monotonicTime();
        rpc.on(CALL_BACK, request -> {
            // Past the limit, the other side's wait runs out.
            if (callBackPlaces.tryAcquire()) {
                Threads.start("call-back", () -> callBack(request));
            }
        });
        acceptStreams(CALL_BACK_KIND, (number, stream) -> {
            CompletableFuture<NativeSocket> awaited = awaitedStreams.get(number);
            if (awaited == null || !awaited.complete(stream)) {
                stream.close();
            }
        });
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

    public String epoch() {
        return identity.epoch();
    }

    String session() {
        return session;
    }

    String address() {
        return location.address();
    }

    /** Whether its control connection is. */
    boolean isEncrypted() {
        return encrypted;
    }

    public int peerPort() {
        return peerPort;
    }

    public boolean has(Feature feature) {
        return features.contains(feature.text());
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

    /** False if the session runs through other nodes, and so has no streams or links of its own. */
    public boolean isDirect() {
        return location.isDirect();
    }

    public boolean isDialer() {
        return location.dialer() != null;
    }

    /** Opens an authenticated connection, which the other side hands to its handler for that kind. May block. */
    public NativeSocket open(String kind, String detail) throws IOException {
        return open(null, kind, detail);
    }

    /** The side that dialled tries the cable first. */
    public NativeSocket open(@Nullable Cable over, String kind, String detail) throws IOException {
        StreamDialer dialer = location.dialer();
        if (dialer != null) {
            return dialer.dial(over, kind + ":" + detail);
        }
        long number = lastCallBack.incrementAndGet();
        CompletableFuture<NativeSocket> awaited = new CompletableFuture<>();
        awaitedStreams.put(String.valueOf(number), awaited);
        rpc.tell(CALL_BACK, new CallBack(number, kind + ":" + detail));
        Threads.awaitEnd(awaited, Handshake.TIMEOUT_MS);
        awaitedStreams.remove(String.valueOf(number));
        if (awaited.cancel(false)) {
            throw new IOException(node() + " did not call back");
        }
        return awaited.join();
    }

    private void callBack(CallBack request) {
        try {
            if (isDialer()) {
                accept(request.purpose(), open(CALL_BACK_KIND, String.valueOf(request.number())));
            }
        } catch (IOException unreachable) {
            // The other side's wait runs out.
        } finally {
            callBackPlaces.release();
        }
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

    /** Either may be null. Call {@link #linksChanged} afterwards, with no lock held, if either was or is up. */
    public void replaceLink(@Nullable Link old, @Nullable Link fresh) {
        if (fresh != null) {
            links.add(fresh);
        }
        if (old != null) {
            links.remove(old);
        }
    }

    /** The links that pass through no other node. */
    public List<Link> ownLinks() {
        return links.stream().filter(link -> link.relays().isEmpty()).toList();
    }

    /** A link calls this when its state or its window has changed. */
    public void linksChanged() {
        linkListeners.forEach(Runnable::run);
    }

    public void onLinksChanged(Runnable listener) {
        linkListeners.add(listener);
    }

    /** The cable that TCP data should take, if any. The session never moves to it, so it outlives a pull. */
    public @Nullable Cable dataCable() {
        return dataCable;
    }

    public void setDataCable(@Nullable Cable cable) {
        dataCable = cable;
        cableListeners.forEach(Runnable::run);
    }

    public void onDataCableChanged(Runnable listener) {
        cableListeners.add(listener);
    }

    /** Why there is no RDMA link at all, up or down. */
    public String whyNoRdma() {
        return whyNoRdma;
    }

    public void setWhyNoRdma(String reason) {
        whyNoRdma = reason;
    }
}
