package dev.boltmem.client.internal.session;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.os.Abi;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Starts and awaits transfers over the Unix socket, which costs a fraction of an HTTP request. It has one connection,
 * opened at its first use. A call gives null, with nothing changed, if the caller must use HTTP instead.
 */
public final class TransferSocket {
    /** A wait keeps one of the broker's few threads for these connections, so it is made in parts. */
    private static final long MAX_WAIT_MS = 50;

    private final Abi abi;
    private final String path;
    private final String epoch;
    private final @Nullable String token;
    private final Duration timeout;
    private @Nullable Frames connection;
    private boolean busy;
    private boolean closed;

    TransferSocket(Abi abi, String path, String epoch, @Nullable String token, Duration timeout) {
        this.abi = abi;
        this.path = path;
        this.epoch = epoch;
        this.token = token;
        this.timeout = timeout;
    }

    /** Closes this one. */
    TransferSocket replacedFor(String nextEpoch) {
        close();
        return new TransferSocket(abi, path, nextEpoch, token, timeout);
    }

    public @Nullable JsonObject start(JsonObject request) {
        try {
            return ask("start", request);
        } catch (IOException failure) {
            throw Channel.explained(failure, path, "start", timeout);
        }
    }

    /** The transfer once it has ended, or after a part of the wait. */
    public @Nullable JsonObject await(String id, long waitMs) {
        try {
            return ask("await", JsonObject.EMPTY.with("transfer", id).with("waitMs", Math.min(waitMs, MAX_WAIT_MS)));
        } catch (SocketTimeoutException silent) {
            throw Channel.explained(silent, path, "await", timeout);
        } catch (IOException gone) {
            return null;
        }
    }

    private @Nullable JsonObject ask(String op, JsonObject body) throws IOException {
        // HTTP answers an interrupt, which a read of the socket would not see.
        if (Thread.currentThread().isInterrupted() || !take()) {
            return null;
        }
        boolean inStep = true;
        try {
            Deadline deadline = Deadline.after(timeout.plusMillis(MAX_WAIT_MS));
            ByteBuffer request = Frames.encode(op, true, body);
            Frames frames = connection == null ? connect(deadline) : connection;
            if (frames == null) {
                return null;
            }
            inStep = false;
            frames.socket.send(request, deadline);
            Frames.Frame reply = frames.receive(deadline);
            inStep = true;
            return reply.orThrow().body();
        } catch (ApiException.LimitExceeded tooLongForTheSocket) {
            return null;
        } finally {
            putBack(inStep);
        }
    }

    private @Nullable Frames connect(Deadline deadline) {
        try {
            JsonObject hello = JsonObject.EMPTY.with("transfers", true).with("token", token);
            connection = Frames.greet(abi, path, epoch, hello, deadline);
            return connection;
        } catch (IOException | BoltmemException refused) {
            return null;
        }
    }

    private synchronized boolean take() {
        boolean free = !busy && !closed;
        busy |= free;
        return free;
    }

    private synchronized void putBack(boolean reusable) {
        busy = false;
        if (connection != null && (closed || !reusable)) {
            connection.close();
            connection = null;
        }
    }

    synchronized void close() {
        closed = true;
        if (!busy) {
            putBack(false);
        }
    }
}
