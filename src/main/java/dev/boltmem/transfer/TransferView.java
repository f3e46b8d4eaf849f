package dev.boltmem.transfer;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Problem;
import dev.boltmem.link.Transport;
import dev.boltmem.transfer.protocol.State;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A transfer as users see it. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@Schema(name = "Transfer")
public record TransferView(
        String id,
        @Schema(implementation = State.class) String state,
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
