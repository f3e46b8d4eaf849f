package dev.boltmem.wire;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Calls and notices in both directions over one socket. Handlers run on the reading thread, and must not block. */
public final class Rpc {
    private static final int MAX_FRAME_BYTES = Limits.TRANSFER_BODY_BYTES;
    private static final int MAX_PENDING_CALLS = 65_536;

    private final NativeSocket socket;
    private final Framing framing;
    private final String other;
    private final Code failureCode;
    private final Timers timers;
    private final Outbox outbox;
    private final Map<String, Function<Message, CompletableFuture<?>>> handlers = new ConcurrentHashMap<>();
    private final Map<Long, CompletableFuture<Message>> pending = new ConcurrentHashMap<>();
    private final AtomicLong lastId = new AtomicLong();
    private final AtomicReference<@Nullable String> closeReason = new AtomicReference<>();
    private final CompletableFuture<Problem> ended = new CompletableFuture<>();

    /** {@code other} names the far end at the start of a sentence. Calls that it never answers fail with the code. */
    public Rpc(NativeSocket socket, String other, Code failureCode, Timers timers) {
        this(socket, Framing.PLAIN, other, failureCode, timers);
    }

    public Rpc(NativeSocket socket, Framing framing, String other, Code failureCode, Timers timers) {
        this.socket = socket;
        this.framing = framing;
        this.other = other;
        this.failureCode = failureCode;
        this.timers = timers;
        this.outbox = new Outbox(socket, reason -> closeReason.compareAndSet(null, reason));
    }

    public <Q, R> void serveLater(Op<Q, R> op, Function<Q, CompletableFuture<R>> handler) {
        handlers.put(op.name(), request -> handler.apply(requestIn(request, op.requestType())));
    }

    /** Nobody hears that a notice was refused, so what waits for it would wait for ever if the connection lived on. */
    private <Q> Q requestIn(Message message, Class<Q> type) {
        try {
            return message.body(type);
        } catch (Problem garbled) {
            if (message.id() == 0) {
                close("its " + message.op() + " cannot be read: " + Text.quote(garbled.detail()));
            }
            throw garbled;
        }
    }

    /** A reply that cannot be read is the other end's failure, not a mistake of whoever asked. */
    private <R> R replyIn(Message message, Op<?, ?> op, Class<R> type) {
        try {
            return message.body(type);
        } catch (Problem garbled) {
            throw Problem.of(
                    failureCode, "%s gave an answer to %s that cannot be read. %s", other, op.name(), garbled.detail());
        }
    }

    public <Q, R> void serve(Op<Q, R> op, Function<Q, R> handler) {
        serveLater(op, request -> CompletableFuture.completedFuture(handler.apply(request)));
    }

    public <Q> void on(Op<Q, Message.Empty> op, Consumer<Q> handler) {
        serve(op, request -> {
            handler.accept(request);
            return Message.EMPTY;
        });
    }

    public <Q> void tell(Op<Q, ?> op, Q request) {
        outbox.send(encode(op.name(), 0, requireNonNull(request)));
    }

    /** Sends a descriptor too, which must stay open until the other side has shown that it has it. */
    public <Q> void tell(Op<Q, ?> op, Q request, Descriptor attached) {
        outbox.send(encode(op.name(), 0, requireNonNull(request)), attached);
    }

    public <Q, R> CompletableFuture<R> call(Op<Q, R> op, Q request, long timeoutMs) {
        if (pending.size() >= MAX_PENDING_CALLS) {
            return CompletableFuture.failedFuture(
                    Problem.of(Code.LIMIT_EXCEEDED, "%s has %d calls to answer.", other, MAX_PENDING_CALLS));
        }
        long id = lastId.incrementAndGet();
        CompletableFuture<Message> reply = new CompletableFuture<>();
        pending.put(id, reply);
        Futures.onEnd(reply, () -> pending.remove(id));
        outbox.send(encode(op.name(), id, requireNonNull(request)));
        timers.deadline(
                reply,
                timeoutMs,
                () -> reply.completeExceptionally(
                        Problem.of(failureCode, "%s did not answer within %d ms.", other, timeoutMs)));
        if (ended.isDone()) {
            reply.completeExceptionally(ended.join());
        }
        return reply.thenApply(message -> {
            if (message.op().equals(Message.ERROR)) {
                throw replyIn(message, op, Problem.Body.class).toProblem();
            }
            return replyIn(message, op, op.replyType());
        });
    }

    /** Reads on the calling thread until the socket closes or is silent for too long. */
    public void run(int firstMessageTimeoutMs, int silenceTimeoutMs) {
        try {
            receive(firstMessageTimeoutMs);
            while (true) {
                receive(silenceTimeoutMs);
            }
        } catch (IOException failure) {
            close(Text.causeOf(failure));
        } finally {
            close("an internal error");
            Problem problem = Problem.of(failureCode, "%s is gone: %s.", other, closeReason.get());
            ended.complete(problem);
            pending.values().forEach(reply -> reply.completeExceptionally(problem));
        }
    }

    private byte[] encode(String op, long id, Object body) {
        return framing.wrap(Message.encode(op, id, body));
    }

    private void receive(int timeoutMs) throws IOException {
        dispatch(Message.decode(framing.read(socket, MAX_FRAME_BYTES, timeoutMs)));
    }

    private void dispatch(Message message) {
        if (message.op().equals(Message.OK) || message.op().equals(Message.ERROR)) {
            CompletableFuture<Message> reply = pending.get(message.id());
            if (reply != null) {
                reply.complete(message);
            }
            return;
        }
        Function<Message, CompletableFuture<?>> handler = handlers.getOrDefault(message.op(), unknown -> {
            throw Problem.invalid("This version does not know the operation %s.", unknown.op());
        });
        long id = message.id();
        Futures.then(
                Futures.attempt(() -> handler.apply(message)),
                value -> answer(Message.OK, id, value),
                problem -> answer(Message.ERROR, id, problem.body()));
    }

    private void answer(String op, long id, Object body) {
        if (id != 0) {
            outbox.send(encode(op, id, body));
        }
    }

    /** Completes on the reading thread, after its last handler has returned, with why the connection ended. */
    public CompletableFuture<Problem> ended() {
        return ended;
    }

    public void close(String reason) {
        closeReason.compareAndSet(null, reason);
        socket.close();
    }
}
