package dev.boltmem.doctor.report;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** One line of the report. {@code published} is someone else's result, for comparison. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Finding(
        String id,
        String name,
        Status status,
        String detail,
        @Nullable String fix,
        @Nullable String published) {

    public enum Status {
        @JsonProperty("ok")
        OK,
        /** Measured, and neither good nor bad. */
        @JsonProperty("info")
        INFO,
        @JsonProperty("warning")
        WARNING,
        @JsonProperty("blocking")
        BLOCKING,
        /** The detail says why. */
        @JsonProperty("notMeasured")
        NOT_MEASURED
    }

    /** What a line is about, before its outcome is known. */
    public record Topic(String id, String name) {
        public Finding ok(String detail) {
            return as(Status.OK, detail, null);
        }

        public Finding info(String detail) {
            return as(Status.INFO, detail, null);
        }

        public Finding notMeasured(String why) {
            return as(Status.NOT_MEASURED, why, null);
        }

        public Finding warning(String detail, String fix) {
            return as(Status.WARNING, detail, fix);
        }

        public Finding blocking(String detail, String fix) {
            return as(Status.BLOCKING, detail, fix);
        }

        public Finding as(Status status, String detail, @Nullable String fix) {
            return new Finding(id, name, status, detail, fix, null);
        }
    }

    Finding reworded(UnaryOperator<String> change) {
        return new Finding(id, name, status, change.apply(detail), fix == null ? null : change.apply(fix), published);
    }

    public Finding beside(@Nullable String publishedResult) {
        return new Finding(id, name, status, detail, fix, publishedResult);
    }
}
