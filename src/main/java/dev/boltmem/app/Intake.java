package dev.boltmem.app;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Limits;
import dev.boltmem.common.ParsingRoom;
import dev.boltmem.common.Problem;
import dev.boltmem.common.ProblemResponses;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Hands a request on as a {@link PlainRequest}, once its JSON body is there and the heap has room for it. */
final class Intake implements Filter {
    /** Reading on the request's thread is quickest, so a few may. Slow clients can hold no more threads than these. */
    static final int BLOCKING_READERS = 16;

    private static final long PARSING_WAIT_MS = 20_000;
    private static final Set<String> LISTS = Set.of("/regions", "/transfers", "/slabs", "/holds", "/v3/api-docs");

    private final Semaphore blockingReaders = new Semaphore(BLOCKING_READERS);
    private final LongReplies listWriters = new LongReplies("lists", Limits.LISTS_BEING_SENT);
    // Apart, since callers without the token can take these.
    private final LongReplies pageWriters = new LongReplies("files of pages", Limits.PAGE_FILES_BEING_SENT);
    private final OpenRequests open = new OpenRequests();
    private final JsonBody.Room bodies = new JsonBody.Room(
            new Budget("JSON bodies", Limits.BUFFERED_BODY_BYTES, "Send fewer at once"),
            new Budget("JSON bodies", Limits.SPOOLED_BODY_BYTES, "Send fewer at once"));

    Intake(MeterRegistry meters) {
        Gauge.builder("boltmem.requests.open", open, OpenRequests::placesTaken)
                .description("Places that waits, uploads and downloads take")
                .register(meters);
    }

    @Override
    public void doFilter(ServletRequest anyRequest, ServletResponse anyResponse, FilterChain chain)
            throws IOException, ServletException {
        HttpServletRequest request = (HttpServletRequest) anyRequest;
        HttpServletResponse response = (HttpServletResponse) anyResponse;
        try {
            if (request.getDispatcherType() == DispatcherType.ASYNC) {
                resume(request, response, chain);
            } else if (request.getMethod().equals("POST")) {
                collect(request, response, chain);
            } else {
                admit(new PlainRequest(request, null), response, chain);
            }
        } catch (Problem refused) {
            request.setAttribute(ProblemReportValve.CAUSE, refused);
            ProblemResponses.write(response, refused);
        }
    }

    private void resume(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        JsonBody body = SlowBody.arrived(request);
        if (body == null) {
            chain.doFilter(new PlainRequest(request, null), response);
        } else {
            parse(request, body, response, chain);
        }
    }

    private static boolean isTransfer(HttpServletRequest request) {
        return request.getServletPath().startsWith("/transfers");
    }

    private void collect(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        boolean empty = request.getContentLengthLong() <= 0 && request.getHeader("Transfer-Encoding") == null;
        JsonBody body = new JsonBody(
                bodies,
                empty ? 0 : request.getContentLengthLong(),
                isTransfer(request) ? Limits.TRANSFER_BODY_BYTES : Limits.JSON_BODY_BYTES);
        if (empty) {
            parse(request, body, response, chain);
        } else if (blockingReaders.tryAcquire()) {
            try {
                collectNow(request, body);
            } catch (Problem refused) {
                body.discard();
                throw refused;
            } finally {
                blockingReaders.release();
            }
            parse(request, body, response, chain);
        } else {
            open.enter(OpenRequests.Kind.SLOW_JSON);
            AtomicBoolean left = new AtomicBoolean();
            SlowBody.collect(request, response, body, () -> {
                if (!left.getAndSet(true)) {
                    open.leave(OpenRequests.Kind.SLOW_JSON);
                }
            });
        }
    }

    private static void collectNow(HttpServletRequest request, JsonBody body) {
        long deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(Limits.JSON_BODY_MS);
        try {
            InputStream in = request.getInputStream();
            while (body.collect(in)) {
                if (System.nanoTime() - deadlineNanos > 0) {
                    throw SlowBody.unfinished(body);
                }
            }
        } catch (IOException broken) {
            throw SlowBody.unfinished(body);
        }
    }

    private void parse(HttpServletRequest request, JsonBody body, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        int growth = isTransfer(request) ? ParsingRoom.SEGMENTS : ParsingRoom.ANY_JSON;
        try (ParsingRoom.@Nullable Turn ignored = body.length() <= JsonBody.SMALL_BYTES
                ? null
                : ParsingRoom.enter(body.length(), growth, PARSING_WAIT_MS)) {
            admit(new PlainRequest(request, body), response, chain);
        } finally {
            body.discard();
        }
    }

    private void admit(PlainRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        OpenRequests.Kind kind = OpenRequests.kindOf(request);
        if (kind == null) {
            if (Pages.areAskedFor(request)) {
                pageWriters.write(request, response, chain);
            } else if (isList(request)) {
                listWriters.write(request, response, chain);
            } else {
                chain.doFilter(request, response);
            }
            return;
        }
        open.enter(kind);
        try {
            chain.doFilter(request, response);
        } finally {
            open.leaveWhenOver(kind, request);
        }
    }

    private static boolean isList(HttpServletRequest request) {
        return request.getMethod().equals("GET") && LISTS.contains(request.getServletPath());
    }
}
