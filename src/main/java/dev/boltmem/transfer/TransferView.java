package dev.boltmem.transfer;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Problem;
import dev.boltmem.link.Transport;
import dev.boltmem.transfer.protocol.Fallback;
import dev.boltmem.transfer.protocol.State;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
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
        @Nullable String sourceName,
        @Nullable String destinationName,
        long bytes,
        long bytesDone,
        Instant startedAt,
        double durationMs,
        Problem.@Nullable Body error,

        @Schema(allowableValues = {Fallback.NO_LINK, Fallback.LINK_DOWN, Fallback.LINK_FAILED}) @Nullable
        String fallbackKind,

        @Nullable String fallbackReason) {

    public record Side(String node, @Nullable String region) {}
}
