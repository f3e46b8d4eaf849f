package dev.boltmem.region.view;

import dev.boltmem.region.Owner;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A region as users see it. */
@Schema(name = "Region", requiredProperties = "name")
public record RegionView(
        String id,
        @Schema(nullable = true) @Nullable String name,
        String node,
        long size,
        boolean sealed,
        long signal,
        @Nullable String dtype,
        @Nullable List<Long> shape,
        Map<String, String> labels,
        @Nullable Instant expiresAt,
        @Nullable Owner owner,
        @Nullable String failure,
        @Nullable String checksum,
        Handle handle,
        Map<String, @Nullable Object> registrations,
        Map<String, String> unavailable) {

    /** Where a worker finds the bytes. The offset counts from the slab's start. */
    public record Handle(String socket, String slab, long offset) {}
}
