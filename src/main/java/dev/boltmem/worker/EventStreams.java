package dev.boltmem.worker;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Outbox;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The connections that only listen for events. None has a thread. */
final class EventStreams implements AutoCloseable {
    private final OpenSockets open = new OpenSockets("connections for events", Limits.WORKERS);
    private final Set<Outbox> streams = ConcurrentHashMap.newKeySet();
    private final IdleSockets idle;

    EventStreams(IdleSockets idle) {
        this.idle = idle;
    }

    void add(NativeSocket socket, byte[] welcome) {
        open.add(socket);
        Outbox stream = new Outbox(socket, reason -> {});
        synchronized (stream) {
            streams.add(stream);
            stream.send(welcome);
        }
        idle.watch(socket, () -> end(socket, stream));
    }

    void send(byte[] frame) {
        streams.forEach(stream -> stream.send(frame));
    }

    private void end(NativeSocket socket, Outbox stream) {
        streams.remove(stream);
        try {
            socket.readAvailable(0);
            Problem mistake = Problem.invalid("Bad frame: an events connection takes no requests.");
            stream.send(Message.encode(Message.ERROR, 0, mistake.body()));
        } catch (IOException gone) {
            // The usual end.
        } finally {
            open.removeAndClose(socket);
        }
    }

    @Override
    public void close() {
        open.close();
    }
}
