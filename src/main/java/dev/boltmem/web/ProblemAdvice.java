package dev.boltmem.web;

import dev.boltmem.common.Code;
import dev.boltmem.common.Json;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.http.HttpStatus;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.ErrorResponse;
import org.springframework.web.HttpRequestMethodNotSupportedException;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.context.request.async.AsyncRequestNotUsableException;
import org.springframework.web.method.annotation.MethodArgumentTypeMismatchException;
import tools.jackson.core.JacksonException;

/** Gives every failure of a request the contract's form. */
@RestControllerAdvice
class ProblemAdvice {
    @ExceptionHandler
    void answer(Exception failure, HttpServletRequest request, HttpServletResponse response) throws IOException {
        boolean clientGone = failure instanceof AsyncRequestNotUsableException || failure instanceof IOException;
        if (clientGone || response.isCommitted()) {
            return;
        }
        if (failure instanceof ErrorResponse standard) {
            standard.getHeaders().forEach((name, values) -> response.setHeader(name, String.join(", ", values)));
        }
        ProblemResponses.write(response, problemOf(failure, request));
    }

    private static Problem problemOf(Exception failure, HttpServletRequest request) {
        if (failure instanceof HttpMessageNotReadableException unreadable) {
            return explainBody(unreadable);
        }
        if (failure instanceof MethodArgumentTypeMismatchException mismatch) {
            return Problem.invalid(
                    "%s must be %s, not %s.",
                    mismatch.getName(),
                    mismatch.getRequiredType() == Boolean.class ? "true or false" : "a whole number",
                    Text.quote(String.valueOf(mismatch.getValue())));
        }
        String path = Text.quote(request.getRequestURI());
        if (failure instanceof HttpRequestMethodNotSupportedException wrong) {
            return Problem.of(
                    Code.METHOD_NOT_ALLOWED,
                    "%s takes %s, not %s.",
                    path,
                    wrong.getSupportedHttpMethods(),
                    wrong.getMethod());
        }
        if (failure instanceof ErrorResponse standard
                && standard.getStatusCode().is4xxClientError()) {
            return standard.getStatusCode().isSameCodeAs(HttpStatus.NOT_FOUND)
                    ? Problem.of(Code.NOT_FOUND, "There is no call at %s. /swagger-ui.html lists them.", path)
                    : Problem.invalid("%s", standard.getBody().getDetail());
        }
        return Problem.from(failure);
    }

    private static Problem explainBody(HttpMessageNotReadableException unreadable) {
        for (Throwable cause = unreadable; cause != null; cause = cause.getCause()) {
            if (cause instanceof Problem problem) {
                return problem;
            }
            if (cause instanceof JacksonException json) {
                return Json.explain(json);
            }
        }
        return Problem.invalid("This call needs a JSON object as its body.");
    }
}
