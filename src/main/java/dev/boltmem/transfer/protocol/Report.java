package dev.boltmem.transfer.protocol;

import dev.boltmem.common.Problem;
import dev.boltmem.link.Transport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How a transfer stands, as the destination's node tells the node that accepted it. Relays are in order from the destination. */
public record Report(
        String id,
        State state,
        Transport transport,
        List<String> relays,
        @Nullable String destinationId,
        @Nullable String sourceName,
        @Nullable String destinationName,
        long bytes,
        long bytesDone,
        @Nullable Fallback fallback,
        Problem.@Nullable Body error) {

    /** Users see what a peer reports, so it must agree with itself. */
    public Report {
        if (bytesDone < 0 || bytesDone > bytes || (state == State.SUCCEEDED && bytesDone < bytes)) {
            throw Problem.invalid("A report that says %s cannot have %d of %d bytes done.", state, bytesDone, bytes);
        }
        if ((error != null) != (state == State.FAILED || state == State.CANCELLED)) {
            throw Problem.invalid("A report has an error if it says failed or cancelled, and only then.");
        }
        // The status of our reply follows from the code.
        error = error == null ? null : error.toProblem().body();
    }

    public Report endedBy(Problem problem) {
        return new Report(
                id,
                State.after(problem),
                transport,
                relays,
                destinationId,
                sourceName,
                destinationName,
                bytes,
                bytesDone,
                fallback,
                problem.body());
    }
}
