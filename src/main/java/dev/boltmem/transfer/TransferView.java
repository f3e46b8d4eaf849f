package dev.boltmem.transfer;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Problem;
import dev.boltmem.peer.Transport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A transfer as users see it. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record TransferView(
        String id,
        String state,
        Transport transport,
        List<String> route,
        Side source,
        Side destination,
        @Nullable String destinationId,
        long bytes,
        long bytesDone,
        double durationMs,
        Problem.@Nullable Body error,
        @Nullable String fallbackReason) {

    public record Side(String node, @Nullable String region) {}
}
