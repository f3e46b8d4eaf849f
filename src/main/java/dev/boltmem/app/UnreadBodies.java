package dev.boltmem.app;

import dev.boltmem.common.Limits;
import dev.boltmem.common.ProblemResponses;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import java.io.IOException;
import java.util.concurrent.Semaphore;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.apache.coyote.ActionCode;

/**
 * Lets a refused client finish sending, so that it sees the error and not a reset. Tomcat would do that on a thread for
 * each, so slow clients that were refused could take them all.
 */
final class UnreadBodies extends ValveBase {
    private static final int MOST_AT_ONCE = 64;

    private final Semaphore room = new Semaphore(MOST_AT_ONCE);

    UnreadBodies() {
        super(true);
    }

    @Override
    public void invoke(Request request, Response response) throws IOException, ServletException {
        getNext().invoke(request, response);
        if (!hasUnreadBody(request)) {
            return;
        }
        if (request.isAsync()) {
            request.getAsyncContextInternal().addListener(new WhenComplete(() -> closeIfUnread(request)));
        } else if (mayBeSending(request) && !response.isError() && room.tryAcquire()) {
            discard(request, response);
        } else {
            closeIfUnread(request);
        }
    }

    private static boolean hasUnreadBody(Request request) {
        long length = request.getContentLengthLong();
        return (length > 0 || (length < 0 && request.getHeader("Transfer-Encoding") != null)) && !request.isFinished();
    }

    /** One that sent {@code Expect: 100-continue} and was refused at once sends nothing. */
    private static boolean mayBeSending(Request request) {
        return !request.getCoyoteRequest().hasExpectation()
                || request.getCoyoteRequest().getBytesRead() > 0;
    }

    private static void closeIfUnread(Request request) {
        if (request.isFinished()) {
            return;
        }
        Response response = request.getResponse();
        try {
            // Tomcat would turn a success that has not been sent into a 500.
            if (response.getStatus() < 400 && !response.isCommitted()) {
                response.setHeader("Connection", "close");
                response.flushBuffer();
            }
        } catch (IOException gone) {
            // Nobody is left to tell.
        }
        request.getCoyoteRequest().action(ActionCode.DISABLE_SWALLOW_INPUT, null);
    }

    private void discard(Request request, Response response) throws IOException {
        request.setAsyncSupported(true);
        AsyncContext async = request.startAsync();
        async.setTimeout(Limits.UNREAD_BODY_MS);
        Discarder discarder = new Discarder(request, async);
        async.addListener(discarder);
        try {
            // This ends a chunked reply too. Closing the stream would close the body with it.
            response.flushBuffer();
            response.getCoyoteResponse().action(ActionCode.CLOSE, null);
            discarder.body.setReadListener(discarder);
        } catch (IOException gone) {
            async.complete();
        }
    }

    private final class Discarder extends WhenComplete implements ReadListener {
        private final AsyncContext async;
        private final ServletInputStream body;

        Discarder(Request request, AsyncContext async) throws IOException {
            super(() -> {
                room.release();
                closeIfUnread(request);
            });
            this.async = async;
            body = request.getInputStream();
        }

        @Override
        public void onDataAvailable() throws IOException {
            if (!ProblemResponses.skipArrived(body)) {
                async.complete();
            }
        }

        @Override
        public void onAllDataRead() {
            async.complete();
        }

        @Override
        public void onError(Throwable failure) {
            async.complete();
        }

        @Override
        public void onTimeout(AsyncEvent event) {
            async.complete();
        }
    }
}
