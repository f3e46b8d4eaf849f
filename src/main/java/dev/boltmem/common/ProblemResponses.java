package dev.boltmem.common;

import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;

/** Writes a problem as an HTTP response, whatever the request's Accept header says. */
public final class ProblemResponses {
    private ProblemResponses() {}

    public static void write(HttpServletResponse response, Problem problem) throws IOException {
        byte[] body = Json.MAPPER.writeValueAsBytes(problem.body());
        response.setStatus(problem.code().status());
        response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        // The length comes last: a write that reaches it would close the request's body, which may have to be skipped.
        if (body.length >= response.getBufferSize() && !response.isCommitted()) {
            response.resetBuffer();
            response.setBufferSize(body.length + 1);
        }
        response.getOutputStream().write(body);
        response.setContentLength(body.length);
    }

    /** Answers a client that is still sending. Call {@link #skipArrived} until it stops, or it would see a reset. */
    public static void writeEarly(HttpServletResponse response, Problem problem) throws IOException {
        response.setHeader(HttpHeaders.CONNECTION, "close");
        write(response, problem);
        response.flushBuffer();
    }

    /** Drops what has arrived of a body that is read without blocking. Returns false if the client never pauses. */
    public static boolean skipArrived(ServletInputStream body) throws IOException {
        byte[] chunk = new byte[8192];
        long deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(Limits.UNREAD_BODY_MS);
        while (!body.isFinished() && body.isReady() && body.read(chunk) >= 0) {
            if (System.nanoTime() - deadlineNanos > 0) {
                return false;
            }
        }
        return true;
    }
}
