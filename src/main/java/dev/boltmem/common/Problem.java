package dev.boltmem.common;

import com.google.errorprone.annotations.FormatMethod;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** An error meant for the user: its message names the cause, the figures and the remedy. */
public final class Problem extends RuntimeException {
    /** The RFC 9457 form, used on every protocol. */
    @Schema(name = "Problem")
    public record Body(String type, String title, int status, String code, String detail) {
        public Problem toProblem() {
            return new Problem(Code.of(code), detail);
        }
    }

    private final Code code;
    private final String detail;

    public Problem(Code code, String detail) {
        super(detail, null, false, false);
        this.code = code;
        this.detail = detail;
    }

    @FormatMethod
    public static Problem of(Code code, String format, @Nullable Object... arguments) {
        return new Problem(code, String.format(Locale.ROOT, format, arguments));
    }

    @FormatMethod
    public static Problem invalid(String format, @Nullable Object... arguments) {
        return of(Code.INVALID_REQUEST, format, arguments);
    }

    public static <T> T required(String field, @Nullable T value) {
        if (value == null) {
            throw invalid("The body needs the field \"%s\".", field);
        }
        return value;
    }

    /** Finds the problem behind a future's failure. Anything else is a bug, and is logged as one. */
    public static Problem from(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof Problem problem) {
                return problem;
            }
        }
        LoggerFactory.getLogger(Problem.class).error("Unexpected failure", failure);
        return of(Code.INTERNAL_ERROR, "Unexpected %s. The broker's log has the details.", failure);
    }

    public Code code() {
        return code;
    }

    public String detail() {
        return detail;
    }

    public Body body() {
        return new Body("urn:boltmem:" + code.text(), code.title(), code.status(), code.text(), detail);
    }
}
