package dev.boltmem.common;

import jakarta.servlet.ServletRequest;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Ends the wait of an HTTP call when its client has gone, so that crashed clients do not use up the places. */
public final class HangUp {
    private static final String ATTRIBUTE = HangUp.class.getName();

    private final CompletableFuture<Problem> noticed = new CompletableFuture<>();

    private HangUp() {}

    /** Has the server watch the request's connection for as long as the request is open. */
    public static HangUp watch(ServletRequest request) {
        HangUp hangUp = new HangUp();
        request.setAttribute(ATTRIBUTE, hangUp);
        return hangUp;
    }

    public static @Nullable HangUp watchedBy(ServletRequest request) {
        return (HangUp) request.getAttribute(ATTRIBUTE);
    }

    /** Returns the wait, which now fails at the hang-up. */
    public <T> CompletableFuture<T> ending(CompletableFuture<T> wait) {
        Futures.then(noticed, wait::completeExceptionally, wait::completeExceptionally);
        return wait;
    }

    /** A client that has only stopped sending looks the same, and can still read this. */
    public void notice() {
        noticed.complete(Problem.invalid(
                "The wait ended because the client closed its side of the connection. Keep it open until the reply."));
    }
}
