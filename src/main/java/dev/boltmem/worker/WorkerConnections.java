package dev.boltmem.worker;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import java.io.EOFException;
import java.io.IOException;

/**
 * The connections that carry holds. A worker keeps its views whatever the broker does, so its holds end only when it
 * releases them or closes its end, as the kernel does when the process ends. At shutdown they never end.
 */
final class WorkerConnections implements AutoCloseable {
    private static final long RETRY_MS = 10;

    private final OpenSockets open = new OpenSockets("workers", Limits.WORKERS);
    private final Allocator allocator;
    private final ChangeCounter changes;
    private final ForkedChildren children;
    private final ConnectionRecorder recorder;

    WorkerConnections(
            Allocator allocator, ChangeCounter changes, ForkedChildren children, ConnectionRecorder recorder) {
        this.recorder = recorder;
        this.allocator = allocator;
        this.changes = changes;
        this.children = children;
    }

    int count() {
        return open.size();
    }

    /** Returns when the worker has gone, or the broker is shutting down. */
    void serve(NativeSocket socket, byte[] welcome, WorkerSession session) {
        open.add(socket);
        ConnectionRecorder.Recorded recorded = recorder.addWorker(socket, session.owner());
        try {
            socket.write(welcome, Requests.UNTIL_CLOSED_MS);
            while (true) {
                socket.busyPoll(Requests.BUSY_POLL_MICROS);
                Requests.answerNext(socket, request -> answer(socket, request, session, recorded));
            }
        } catch (EOFException gone) {
            // How a worker's end shows, whether it closed or was killed.
        } catch (IOException | RuntimeException | Error failure) {
            Requests.sendFinalError(socket, failure);
            if (!session.owner().reconnects()) {
                session.deleteOwned();
            }
            socket.endOutput();
        } finally {
            if (awaitOtherEnd(socket)) {
                end(socket, session, recorded);
            }
        }
    }

    /** Discards what still comes, which may be out of step. Returns false if the broker is shutting down. */
    private boolean awaitOtherEnd(NativeSocket socket) {
        while (!open.isClosed()) {
            try {
                socket.readAvailable(Requests.UNTIL_CLOSED_MS);
            } catch (EOFException closed) {
                return !open.isClosed();
            } catch (IOException provesNothing) {
                Threads.sleep(RETRY_MS);
            }
        }
        return false;
    }

    private void end(NativeSocket socket, WorkerSession session, ConnectionRecorder.Recorded recorded) {
        try {
            if (recorded.end()) {
                session.deleteOwned();
            }
        } finally {
            session.releaseAll();
            open.removeAndClose(socket);
        }
    }

    private void answer(
            NativeSocket socket, Message request, WorkerSession session, ConnectionRecorder.Recorded recorded)
            throws IOException {
        switch (request.op()) {
            case "map" -> sendSlab(socket, request);
            case "changes" -> Requests.reply(socket, request, Message.EMPTY, changes.descriptor());
            case "fork" -> holdForChild(socket, request, session);
            default -> {
                Object reply = session.serve(request);
                recorded.update(session.slabs());
                Requests.reply(socket, request, reply, null);
            }
        }
    }

    private void sendSlab(NativeSocket socket, Message request) throws IOException {
        String id = Problem.required(
                "slab", request.strictBody(WorkerProtocol.SlabRef.class).slab());
        Slab slab = allocator.slab(id);
        if (slab == null) {
            throw Problem.of(Code.NOT_FOUND, "There is no slab %s. Open a region before mapping.", Text.quote(id));
        }
        Requests.reply(socket, request, new WorkerProtocol.Mapped(id, slab.size()), slab.descriptor());
    }

    private void holdForChild(NativeSocket socket, Message request, WorkerSession session) throws IOException {
        Descriptor pipe = socket.takePassed();
        if (pipe == null) {
            throw Problem.invalid("fork needs the reading end of a pipe, and no descriptor arrived.");
        }
        session.shareWithChild(pipe, children);
        Requests.reply(socket, request, Message.EMPTY, null);
    }

    @Override
    public void close() {
        if (recorder.equals(ConnectionRecorder.NONE)) {
            open.close();
        } else {
            open.endOutput();
        }
    }
}
