package dev.boltmem.transfer.protocol;

import com.fasterxml.jackson.annotation.JsonValue;
import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Locale;

@Schema(enumAsRef = true)
public enum State {
    RUNNING,
    SUCCEEDED,
    FAILED,
    CANCELLED;

    public static State after(Problem problem) {
        return problem.code() == Code.TRANSFER_CANCELLED ? CANCELLED : FAILED;
    }

    @JsonValue
    public String text() {
        return name().toLowerCase(Locale.ROOT);
    }
}
