package dev.boltmem.transfer;

import dev.boltmem.common.Problem;
import dev.boltmem.peer.Transport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How a transfer stands, as the destination's node tells the node that accepted it. Relays are in order from the destination. */
record Report(
        String id,
        State state,
        Transport transport,
        List<String> relays,
        @Nullable String destinationId,
        long bytes,
        long bytesDone,
        @Nullable Fallback fallback,
        Problem.@Nullable Body error) {

    Report endedBy(Problem problem) {
        return new Report(
                id, State.after(problem), transport, relays, destinationId, bytes, bytesDone, fallback, problem.body());
    }
}
