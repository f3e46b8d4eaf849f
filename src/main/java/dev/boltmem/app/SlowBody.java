package dev.boltmem.app;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.ProblemResponses;
import dev.boltmem.region.Upload;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Collects a JSON body without a thread, and then dispatches its request again. */
final class SlowBody extends WhenComplete implements ReadListener {
    private static final String ARRIVED = SlowBody.class.getName();

    private final HttpServletRequest request;
    private final HttpServletResponse response;
    private final AsyncContext async;
    private final ServletInputStream in;
    private final JsonBody body;
    private final Runnable leave;
    private boolean answered;

    private SlowBody(HttpServletRequest request, HttpServletResponse response, JsonBody body, Runnable leave)
            throws IOException {
        super(() -> {
            body.discard();
            leave.run();
        });
        this.request = request;
        this.response = response;
        this.body = body;
        this.leave = leave;
        in = request.getInputStream();
        async = request.startAsync(request, response);
    }

    /** {@code leave} runs when the body has arrived and when the request is over. */
    static void collect(HttpServletRequest request, HttpServletResponse response, JsonBody body, Runnable leave)
            throws IOException {
        if (request.getAttribute(Upload.INVITE_BODY) instanceof Runnable invite) {
            invite.run();
        }
        SlowBody slow = new SlowBody(request, response, body, leave);
        slow.async.setTimeout(Limits.JSON_BODY_MS);
        slow.async.addListener(slow);
        slow.in.setReadListener(slow);
    }

    /** The body, in the dispatch that follows its arrival. Null in any other. */
    static @Nullable JsonBody arrived(HttpServletRequest request) {
        JsonBody body = (JsonBody) request.getAttribute(ARRIVED);
        request.removeAttribute(ARRIVED);
        return body;
    }

    static Problem unfinished(JsonBody body) {
        return Problem.invalid(
                "The body broke off after %d bytes, or took over %d ms to arrive. Check its Content-Length or its"
                        + " chunks.",
                body.length(), Limits.JSON_BODY_MS);
    }

    @Override
    public void onDataAvailable() throws IOException {
        try {
            boolean more = !answered;
            while (more && in.isReady()) {
                more = body.collect(in);
            }
        } catch (Problem refused) {
            refuse(refused);
        }
        if (answered && !ProblemResponses.skipArrived(in)) {
            async.complete();
        }
    }

    @Override
    public void onAllDataRead() {
        if (answered) {
            async.complete();
            return;
        }
        answered = true;
        leave.run();
        request.setAttribute(ARRIVED, body);
        async.dispatch();
    }

    @Override
    public void onError(Throwable failure) {
        giveUp();
    }

    @Override
    public void onTimeout(AsyncEvent event) {
        giveUp();
    }

    private void giveUp() {
        try {
            if (!answered) {
                refuse(unfinished(body));
            }
        } catch (IOException gone) {
            // Nobody is left to tell.
        }
        async.complete();
    }

    private void refuse(Problem problem) throws IOException {
        answered = true;
        body.discard();
        ProblemResponses.writeEarly(response, problem);
    }
}
