package dev.boltmem.link;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A way to fetch bytes from one node. The receiver always asks, so it alone decides where bytes land, and can give a
 * failed batch to another link.
 */
public interface Link {
    /** The most that one batch may carry. */
    record BatchLimit(long bytes, int pieces) {}

    /** What {@code GET /peers} shows. {@code reason} says why a link is not up. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @Schema(name = "PeerLink")
    record View(
            @Schema(
                    implementation = String.class,
                    allowableValues = {"rdma", "tcp"})
            Transport transport,

            @Schema(allowableValues = {"up", "down", "testing", "rebootNeeded"})
            String state,

            @Nullable String reason,
            @Nullable Integer streams,
            @Nullable String device,
            @Nullable String remoteDevice,
            @Nullable String queuePair,
            @Nullable Integer messageBytes,
            @Nullable Boolean encrypted) {}

    Transport transport();

    /** The nodes that its bytes pass through, in order from this one. */
    default List<String> relays() {
        return List.of();
    }

    boolean isUp();

    /** How many batches keep it busy. */
    int window();

    /** For a transfer of so many bytes in all. */
    BatchLimit batchLimit(long transferBytes);

    /** Starts a batch without blocking. The link settles it within a deadline, and not while a byte can still land. */
    void fetch(Batch batch);

    View view();
}
