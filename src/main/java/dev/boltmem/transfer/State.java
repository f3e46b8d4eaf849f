package dev.boltmem.transfer;

import com.fasterxml.jackson.annotation.JsonValue;
import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import java.util.Locale;

enum State {
    RUNNING,
    SUCCEEDED,
    FAILED,
    CANCELLED;

    static State after(Problem problem) {
        return problem.code() == Code.TRANSFER_CANCELLED ? CANCELLED : FAILED;
    }

    @JsonValue
    String text() {
        return name().toLowerCase(Locale.ROOT);
    }
}
