package dev.boltmem.web;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.io.IOException;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ErrorReportValve;
import org.jspecify.annotations.Nullable;

/** Gives the contract's form to what Tomcat refuses by itself, such as a space in a URL. */
final class ProblemReportValve extends ErrorReportValve {
    /** The request attribute with the problem, for when Tomcat has taken the reply over, as after a failed read. */
    static final String CAUSE = ProblemReportValve.class.getName();

    @Override
    protected void report(Request request, Response response, @Nullable Throwable failure) {
        if (response.getStatus() < 400 || response.getContentWritten() > 0 || !response.setErrorReported()) {
            return;
        }
        try {
            response.resetBuffer(true);
            ProblemResponses.write(response, problemOf(request, response, failure));
            response.finishResponse();
        } catch (IOException | IllegalStateException gone) {
            // Nobody is left to tell.
        }
    }

    private static Problem problemOf(Request request, Response response, @Nullable Throwable failure) {
        if (request.getAttribute(CAUSE) instanceof Problem known) {
            return known;
        }
        String cause = failure != null ? failure.getMessage() : response.getMessage();
        if (cause != null && cause.contains("header is too large")) {
            return Problem.of(
                    Code.LIMIT_EXCEEDED,
                    "The URL and headers are above the limit of %s bytes.",
                    request.getConnector().getProperty("maxHttpRequestHeaderSize"));
        }
        return switch (response.getStatus()) {
            case 404 -> Problem.of(Code.NOT_FOUND, "There is no such call. /swagger-ui.html lists them.");
            case 405 -> Problem.of(Code.METHOD_NOT_ALLOWED, "No call takes %s.", request.getMethod());
            case 417 -> Problem.invalid("The header Expect can only be 100-continue.");
            case 500 -> Problem.of(Code.INTERNAL_ERROR, "The request failed. The broker's log has the details.");
            case 501 -> Problem.invalid("CONNECT is not served, nor any Transfer-Encoding but chunked.");
            case 503 -> Problem.of(Code.SHUTTING_DOWN, "The broker is shutting down.");
            case 505 -> Problem.invalid("The request line must end in HTTP/1.1. In a URL, write a space as %%20.");
            default ->
                cause == null || cause.isBlank()
                        ? Problem.invalid("This is not valid HTTP/1.1, which needs one valid Host header, at most one"
                                + " Content-Length, a whole body, and a URL with its special characters escaped.")
                        : Problem.invalid("This is not valid HTTP/1.1: %s.", Text.quote(cause.strip()));
        };
    }
}
