package dev.boltmem.worker;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import org.jspecify.annotations.Nullable;

/** Reads requests from the Unix socket, and writes their replies. */
final class Requests {
    @FunctionalInterface
    interface Answerer {
        void answer(Message request) throws IOException;
    }

    /** Requests come in bursts, and waking for one takes longer than serving it. */
    static final int BUSY_POLL_MICROS = 300;

    /** A worker may be idle or stopped for any time. */
    static final int UNTIL_CLOSED_MS = Integer.MAX_VALUE;

    private static final int FINAL_ERROR_MS = 100;

    private Requests() {}

    /** Whatever the answerer throws, short of a failed write, becomes the reply. */
    static void answerNext(NativeSocket socket, Answerer answerer) throws IOException {
        Message request = next(socket);
        try {
            answerer.answer(request);
        } catch (RuntimeException | Error failure) {
            send(socket, request, Message.ERROR, Problem.from(failure).body(), null);
        }
    }

    private static Message next(NativeSocket socket) throws IOException {
        while (true) {
            try {
                return Message.read(socket, Limits.WORKER_FRAME_BYTES, UNTIL_CLOSED_MS);
            } catch (SocketTimeoutException idleForWeeks) {
                // Still connected.
            }
        }
    }

    static void reply(NativeSocket socket, Message request, Object body, @Nullable Descriptor attached)
            throws IOException {
        send(socket, request, Message.OK, body, attached);
    }

    private static void send(
            NativeSocket socket, Message request, String op, Object body, @Nullable Descriptor attached)
            throws IOException {
        if (request.id() != 0 || attached != null) {
            socket.write(Message.encode(op, request.id(), body), 0, attached, UNTIL_CLOSED_MS);
        }
    }

    /** Says why the connection ends, unless the connection itself is what failed. */
    static void sendFinalError(NativeSocket socket, Throwable failure) {
        if (failure instanceof ProtocolException) {
            sendFinalError(socket, Problem.invalid("Bad frame: %s.", failure.getMessage()));
        } else if (!(failure instanceof IOException)) {
            try {
                socket.write(
                        Message.encode(Message.ERROR, 0, Problem.from(failure).body()), FINAL_ERROR_MS);
            } catch (IOException gone) {
                // Nobody is left to tell.
            }
        }
    }
}
