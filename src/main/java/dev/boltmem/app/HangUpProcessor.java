package dev.boltmem.app;

import dev.boltmem.common.HangUp;
import java.io.IOException;
import org.apache.catalina.connector.CoyoteAdapter;
import org.apache.catalina.connector.Request;
import org.apache.coyote.Adapter;
import org.apache.coyote.http11.AbstractHttp11Protocol;
import org.apache.coyote.http11.Http11Processor;
import org.apache.tomcat.util.net.SocketWrapperBase;
import org.jspecify.annotations.Nullable;

/** Notices that a waiting call's client has gone. Tomcat does not look at a connection between request and reply. */
final class HangUpProcessor extends Http11Processor {
    HangUpProcessor(AbstractHttp11Protocol<?> protocol, Adapter adapter) {
        super(protocol, adapter);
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
