package dev.boltmem.worker;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.NativeSocket;
import java.util.HashSet;
import java.util.Set;

/** The connections of one kind, up to a limit. */
final class OpenSockets implements AutoCloseable {
    private final String kind;
    private final int limit;
    private final Set<NativeSocket> sockets = new HashSet<>();
    private volatile boolean closed;

    /** {@code kind} is in the plural. */
    OpenSockets(String kind, int limit) {
        this.kind = kind;
        this.limit = limit;
    }

    synchronized void add(NativeSocket socket) {
        if (closed) {
            throw Problem.of(Code.SHUTTING_DOWN, "The broker is shutting down.");
        }
        if (sockets.size() == limit) {
            throw Problem.of(Code.LIMIT_EXCEEDED, "The socket has %d %s already.", limit, kind);
        }
        sockets.add(socket);
    }

    synchronized void removeAndClose(NativeSocket socket) {
        sockets.remove(socket);
        socket.close();
    }

    synchronized int size() {
        return sockets.size();
    }

    /** True before {@link #close} ends the first connection, so that its end is not taken for the other side's. */
    boolean isClosed() {
        return closed;
    }

    /** In place of {@link #close}, which would keep another process's copy of a socket from seeing its other end. */
    synchronized void endOutput() {
        closed = true;
        sockets.forEach(NativeSocket::endOutput);
    }

    @Override
    public synchronized void close() {
        closed = true;
        sockets.forEach(NativeSocket::close);
    }
}
