package dev.boltmem.web;

import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import jakarta.servlet.ServletRequest;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Ends the wait of an HTTP call when its client has gone, so that crashed clients do not use up the places. */
public final class HangUp {
    static final String ATTRIBUTE = HangUp.class.getName();

    private final CompletableFuture<Problem> noticed = new CompletableFuture<>();

    private @Nullable ClientConnection connection;

    private HangUp(ClientConnection connection) {
        this.connection = connection;
    }

    /** Has the server watch the request's connection for as long as the request is open. */
    public static HangUp watch(ServletRequest request) {
        HangUp hangUp = new HangUp(ClientConnection.of(request));
        request.setAttribute(ATTRIBUTE, hangUp);
        return hangUp;
    }

    /** Returns the wait, which now fails at the hang-up. */
    public <T> CompletableFuture<T> ending(CompletableFuture<T> wait) {
        Futures.then(noticed, wait::completeExceptionally, wait::completeExceptionally);
        return wait;
    }

    /** A client that has only stopped sending looks the same, and can still read the error. */
    void check() {
        if (isClosed()) {
            noticed.complete(
                    Problem.invalid(
                            "The wait ended because the client closed its side of the connection. Keep it open until the reply."));
        }
    }

    private synchronized boolean isClosed() {
        return connection != null && connection.isClosed();
    }

    /** Waits for a check that is under way, since Tomcat is about to use the connection again. */
    synchronized void stopWatching() {
        connection = null;
    }
}
