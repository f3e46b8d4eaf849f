package dev.boltmem.app;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import java.io.IOException;
import java.util.concurrent.Semaphore;

/** Bounds one kind of reply that is written on the request's thread, which a slow reader keeps. */
final class LongReplies {
    private final String kind;
    private final int limit;
    private final Semaphore writers;

    LongReplies(String kind, int limit) {
        this.kind = kind;
        this.limit = limit;
        writers = new Semaphore(limit);
    }

    void write(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (!writers.tryAcquire()) {
            throw Problem.of(
                    Code.LIMIT_EXCEEDED,
                    "%d %s are being sent, which is the limit. Try again later, and read each reply to its end.",
                    limit,
                    kind);
        }
        try {
            chain.doFilter(request, response);
        } finally {
            writers.release();
        }
    }
}
