package dev.boltmem.client.internal.session;

import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.BrokerGoneException;
import dev.boltmem.client.DeadlineException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.os.Libc;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A worker's connection: one exchange at a time, from any thread. It carries the holds, so a timeout must not close it.
 * The exchange is finished later instead, and whatever its reply grants is given back.
 */
final class Channel {
    private static final long RETRY_MS = 100;

    private final Frames frames;
    private final String path;
    private final Duration timeout;
    private final ReentrantLock lock = new ReentrantLock();
    private final Queue<ByteBuffer> unsent = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean retryScheduled = new AtomicBoolean();
    private volatile @Nullable String unansweredOp;
    private volatile boolean ended;

    Channel(Frames frames, String path, Duration timeout) {
        this.frames = frames;
        this.path = path;
        this.timeout = timeout;
    }

    Frames.Frame call(String op, JsonObject body) {
        return call(op, body, Duration.ZERO, reply -> reply);
    }

    /**
     * {@code wait} is how long the request asks the broker to wait before it answers. {@code adopt} gets the reply
     * before the next call begins.
     */
    <T> T call(String op, JsonObject body, Duration wait, Function<Frames.Frame, T> adopt) {
        ByteBuffer request = Frames.encode(op, true, body);
        Deadline deadline = Deadline.after(timeout.plus(wait));
        if (!lockBefore(deadline)) {
            throw unanswered(path, op, timeout);
        }
        try {
            if (ended) {
                throw new BrokerGoneException(path);
            }
            settle(deadline);
            unsent.add(request);
            unansweredOp = op;
            return adopt.apply(awaitReply(deadline).orThrow());
        } catch (SocketTimeoutException silent) {
            throw explained(silent, path, op, timeout);
        } catch (IOException gone) {
            ended = true;
            throw new BrokerGoneException(path);
        } finally {
            lock.unlock();
            catchUp();
        }
    }

    /** Sends a request that has no reply, ahead of any later call. It neither fails nor waits for the broker. */
    void post(String op, JsonObject body) {
        if (!ended) {
            unsent.add(Frames.encode(op, false, body));
            catchUp();
        }
    }

    /** Ignores interrupts, so that an interrupted thread can still clean up. */
    private boolean lockBefore(Deadline deadline) {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return lock.tryLock(deadline.leftMs(), TimeUnit.MILLISECONDS);
                } catch (InterruptedException postponed) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Whoever has the lock comes here after letting it go, so what is queued meanwhile is not forgotten. */
    private void catchUp() {
        while (!ended && (unansweredOp != null || !unsent.isEmpty()) && lock.tryLock()) {
            try {
                if (!ended) {
                    settle(Deadline.after(Duration.ZERO));
                }
            } catch (SocketTimeoutException stalled) {
                retryLater();
                return;
            } catch (IOException gone) {
                ended = true;
            } finally {
                lock.unlock();
            }
        }
    }

    private void retryLater() {
        if (retryScheduled.compareAndSet(false, true)) {
            var unused = Background.after(RETRY_MS, () -> {
                retryScheduled.set(false);
                catchUp();
            });
        }
    }

    private void settle(Deadline deadline) throws IOException {
        String abandonedOp = unansweredOp;
        if (abandonedOp != null) {
            giveBack(abandonedOp, awaitReply(deadline));
        }
        flush(deadline);
    }

    private Frames.Frame awaitReply(Deadline deadline) throws IOException {
        flush(deadline);
        Frames.Frame reply = frames.receive(deadline);
        unansweredOp = null;
        return reply;
    }

    private void flush(Deadline deadline) throws IOException {
        for (ByteBuffer next = unsent.peek(); next != null; next = unsent.peek()) {
            frames.socket.send(next, deadline);
            unsent.remove();
        }
    }

    private void giveBack(String op, Frames.Frame reply) {
        if (reply.descriptor() >= 0) {
            Libc.close(reply.descriptor());
        }
        if (reply.body().has("hold")) {
            if (op.equals("create")) {
                unsent.add(Frames.encode(
                        "delete",
                        false,
                        JsonObject.EMPTY.with(
                                "region", reply.body().object("region").text("id"))));
            }
            unsent.add(Frames.encode(
                    "release", false, JsonObject.EMPTY.with("hold", reply.body().number("hold"))));
        }
    }

    static BoltmemException explained(IOException failure, String path, String op, Duration timeout) {
        return failure instanceof SocketTimeoutException
                ? unanswered(path, op, timeout)
                : new BrokerGoneException(path);
    }

    private static DeadlineException unanswered(String path, String op, Duration timeout) {
        return new DeadlineException("The broker at " + path + " did not answer " + op + " within " + timeout.toMillis()
                + " ms. If it is only slow, raise the timeout.");
    }

    /** Waits for a call that is running. Later ones find the broker gone. */
    void close() {
        lock.lock();
        try {
            ended = true;
            frames.close();
        } finally {
            lock.unlock();
        }
    }
}
