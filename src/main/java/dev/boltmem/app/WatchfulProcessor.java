package dev.boltmem.app;

import dev.boltmem.common.HangUp;
import java.io.IOException;
import org.apache.catalina.connector.CoyoteAdapter;
import org.apache.catalina.connector.Request;
import org.apache.coyote.Adapter;
import org.apache.coyote.http11.AbstractHttp11Protocol;
import org.apache.coyote.http11.Http11Processor;
import org.apache.tomcat.util.net.AbstractEndpoint.Handler.SocketState;
import org.apache.tomcat.util.net.SocketWrapperBase;
import org.jspecify.annotations.Nullable;

/** Sees what Tomcat does not: a waiting call whose client has gone, and too many heads that are half sent. */
final class WatchfulProcessor extends Http11Processor {
    private final UnfinishedHeads heads;
    private boolean headUnfinished;

    WatchfulProcessor(AbstractHttp11Protocol<?> protocol, Adapter adapter, UnfinishedHeads heads) {
        super(protocol, adapter);
        this.heads = heads;
    }

    @Override
    public SocketState service(SocketWrapperBase<?> socket) throws IOException {
        SocketState state = super.service(socket);
        if (state == SocketState.LONG && !isAsync()) {
            headUnfinished = true;
            return heads.tryAdd(socket) ? state : SocketState.CLOSED;
        }
        if (headUnfinished) {
            headUnfinished = false;
            heads.remove(socket);
        }
        return state;
    }

    /** Tomcat calls this each second for every request that is open without a thread. */
    @Override
    public void timeoutAsync(long now) {
        super.timeoutAsync(now);
        HangUp hangUp = newHangUp();
        if (hangUp != null) {
            hangUp.notice();
        }
    }

    private @Nullable HangUp newHangUp() {
        SocketWrapperBase<?> socket = getSocketWrapper();
        // Tomcat holds this lock whenever it works on the connection or recycles its request.
        if (socket == null || !socket.getLock().tryLock()) {
            return null;
        }
        try {
            HangUp watched = socket.equals(getSocketWrapper())
                            && isAsync()
                            && request.getNote(CoyoteAdapter.ADAPTER_NOTES) instanceof Request waiting
                    ? HangUp.watchedBy(waiting)
                    : null;
            return watched != null && hasEnded(socket) ? watched : null;
        } finally {
            socket.getLock().unlock();
        }
    }

    /** What this reads of a next request stays in the socket's buffer. */
    private static boolean hasEnded(SocketWrapperBase<?> socket) {
        try {
            socket.isReadyForRead();
            return false;
        } catch (IOException closedOrReset) {
            return true;
        }
    }
}
