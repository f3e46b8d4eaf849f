package dev.boltmem.app;

import dev.boltmem.common.Limits;
import java.util.HashSet;
import java.util.Set;
import org.apache.tomcat.util.net.SocketWrapperBase;

/** Bounds the connections that have sent part of a request's head. Each has a request's buffers, and no filter sees it. */
final class UnfinishedHeads {
    private final Set<SocketWrapperBase<?>> sockets = new HashSet<>();

    synchronized boolean tryAdd(SocketWrapperBase<?> socket) {
        if (sockets.size() >= Limits.UNFINISHED_HEADS) {
            sockets.removeIf(SocketWrapperBase::isClosed);
        }
        return sockets.contains(socket) || (sockets.size() < Limits.UNFINISHED_HEADS && sockets.add(socket));
    }

    synchronized void remove(SocketWrapperBase<?> socket) {
        sockets.remove(socket);
    }
}
