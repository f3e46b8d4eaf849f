package dev.boltmem.wire;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Sends frames in order without ever blocking the caller. What the socket cannot take at once waits for a thread. */
public final class Outbox {
    private static final long MAX_WAITING_BYTES = Limits.TRANSFER_BODY_BYTES + Limits.QUEUED_TRANSFER_BYTES;
    private static final int WRITE_TIMEOUT_MS = 120_000;

    @SuppressWarnings("ArrayRecordComponent")
    private record Waiting(byte[] frame, int sent, @Nullable Descriptor attached) {}

    private final NativeSocket socket;
    private final Consumer<String> onFailure;
    private final Queue<Waiting> backlog = new ArrayDeque<>();
    private long waitingBytes;

    /** After a failure the socket is closed, and the reason given to the callback. It may hold any lock. */
    public Outbox(NativeSocket socket, Consumer<String> onFailure) {
        this.socket = socket;
        this.onFailure = onFailure;
    }

    public void send(byte[] frame) {
        send(frame, null);
    }

    synchronized void send(byte[] frame, @Nullable Descriptor attached) {
        try {
            int sent = backlog.isEmpty() ? socket.writeSome(frame, 0, attached, 0) : 0;
            if (sent < frame.length) {
                queue(new Waiting(frame, sent, sent == 0 ? attached : null));
            }
        } catch (IOException failure) {
            fail(failure);
        }
    }

    private void queue(Waiting waiting) throws IOException {
        if (waitingBytes + waiting.frame().length > MAX_WAITING_BYTES) {
            throw new IOException(Sizes.format(waitingBytes) + " of messages have not been read");
        }
        waitingBytes += waiting.frame().length;
        backlog.add(waiting);
        if (backlog.size() == 1) {
            Threads.start("outbox", () -> drain(waiting));
        }
    }

    private void drain(Waiting first) {
        for (Waiting next = first; next != null; next = finish(next)) {
            try {
                socket.write(next.frame(), next.sent(), next.attached(), WRITE_TIMEOUT_MS);
            } catch (IOException failure) {
                fail(failure);
            }
        }
    }

    private synchronized @Nullable Waiting finish(Waiting written) {
        waitingBytes -= written.frame().length;
        backlog.remove();
        return backlog.peek();
    }

    private void fail(IOException failure) {
        onFailure.accept(Text.causeOf(failure));
        socket.close();
    }
}
