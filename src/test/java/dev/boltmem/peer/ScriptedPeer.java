package dev.boltmem.peer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.Mutator;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;

/** The node {@code a}: it knows the secret and keeps a session alive, but says whatever a test wants. */
final class ScriptedPeer implements AutoCloseable {
    @FunctionalInterface
    interface Handler {
        void handle(Frame request) throws IOException;
    }

    /** Every byte of every region that it claims to have. */
    static final byte FILLING = 0x5a;

    static final String LEASE = "{'number': 7, 'regionId': 'r_a_1', 'regionName': 'far', 'description':"
            + " {'size': 20000, 'dtype': 'uint8', 'shape': [2, 10000], 'labels': {'k': 'v'}}}";

    final PeerConnection control;
    private final int port;
    private final String session = UUID.randomUUID().toString();
    private final Map<String, Handler> handlers = new ConcurrentHashMap<>();
    private final Map<Long, CompletableFuture<Frame>> replies = new ConcurrentHashMap<>();
    private final AtomicLong lastId = new AtomicLong();
    private final AtomicReference<UnaryOperator<byte[]>> damage = new AtomicReference<>();
    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    ScriptedPeer(int port) throws IOException {
        this.port = port;
        control = new PeerConnection(port).authenticate(hello("control"));
        send("verdict", 0, Frame.json("{}"));
        assertThat(control.read().body().path("objection").isString()).isFalse();
        on("heartbeat", beat -> send("heartbeat", 0, Frame.json("{}")));
        on("source.open", request -> send("ok", request.id(), Frame.json(LEASE)));
        Threads.start("scripted-control", this::readAll);
        // Its answer shows that the broker has the session, and so accepts its streams.
        call("heartbeat", "{}").ok();
        Threads.start("scripted-source", this::serveBatches);
    }

    String hello(String purpose) {
        return "{'node': 'a', 'epoch': 'e', 'peerPort': 1, 'session': '%s', 'purpose': '%s'}"
                .formatted(session, purpose);
    }

    void on(String op, Handler handler) {
        handlers.put(op, handler);
    }

    void send(String op, long id, byte[] body) throws IOException {
        control.send(Frame.checked(Frame.encode(op, id, body)));
    }

    CompletableFuture<Frame> callLater(String op, byte[] body) throws IOException {
        long id = lastId.incrementAndGet();
        CompletableFuture<Frame> reply = new CompletableFuture<>();
        replies.put(id, reply);
        send(op, id, body);
        return reply.orTimeout(Eventually.PATIENCE.toMillis(), MILLISECONDS);
    }

    Frame call(String op, String json) throws IOException {
        return callLater(op, Frame.json(json)).join();
    }

    long lease(String region) throws IOException {
        return call("source.open", "{'transfer': 't', 'region': '" + region + "'}")
                .ok()
                .get("number")
                .asLong();
    }

    /** A stream over which this side asks for bytes. */
    PeerConnection openReadingStream() throws IOException {
        return new PeerConnection(port).authenticate(hello("tcp:toDialer0"));
    }

    /** Changes the next batch's reply, after which that stream is closed and another opened. */
    void damageNextBatch(UnaryOperator<byte[]> how) {
        damage.set(how);
    }

    void awaitEnd() {
        assertThat(Threads.awaitEnd(ended, Eventually.PATIENCE.toMillis())).isTrue();
    }

    private void readAll() {
        try {
            while (true) {
                Frame frame = control.read();
                if (frame.op().equals("ok") || frame.op().equals("error")) {
                    replies.getOrDefault(frame.id(), new CompletableFuture<>()).complete(frame);
                } else {
                    handlers.getOrDefault(frame.op(), ignored -> {}).handle(frame);
                }
            }
        } catch (IOException closed) {
            ended.complete(null);
            replies.values().forEach(reply -> reply.completeExceptionally(closed));
        }
    }

    private void serveBatches() {
        while (!ended.isDone()) {
            try (PeerConnection stream = new PeerConnection(port).authenticate(hello("tcp:toAcceptor0"))) {
                for (UnaryOperator<byte[]> how = null; how == null; ) {
                    ByteBuffer request = ByteBuffer.wrap(Frame.readChecked(stream.in));
                    if (request.hasRemaining()) {
                        how = damage.getAndSet(null);
                        stream.send(how == null ? replyTo(request) : how.apply(replyTo(request)));
                    }
                }
            } catch (IOException closed) {
                Threads.awaitEnd(ended, 10);
            }
        }
    }

    private static byte[] replyTo(ByteBuffer request) {
        int length = 0;
        for (int at = 16; at < request.limit(); at += 16) {
            length += (int) request.getLong(at);
        }
        return batchReply(filling(length));
    }

    static byte[] filling(int length) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, FILLING);
        return bytes;
    }

    static byte[] batchReply(byte[] bytes) {
        return Mutator.join(new byte[4], Frame.withChecksum(bytes));
    }

    static byte[] batchRefusal(byte[] problem) {
        return Mutator.join(new byte[] {-1, -1, -1, -1}, Frame.checked(Frame.encode("error", 0, problem)));
    }

    /** The lease, and then an offset and a length for each piece. */
    static byte[] batchRequest(long... words) {
        return Frame.checked(Frame.withLength(bytesOf(words)));
    }

    static byte[] bytesOf(long... words) {
        ByteBuffer request = ByteBuffer.allocate(8 * words.length);
        request.asLongBuffer().put(words);
        return request.array();
    }

    @Override
    public void close() throws IOException {
        ended.complete(null);
        control.close();
    }
}
