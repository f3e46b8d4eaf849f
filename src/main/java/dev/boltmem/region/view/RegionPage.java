package dev.boltmem.region.view;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A part of a list of regions. {@code next} is the id of its last region, if more follow. */
@Schema(requiredProperties = "next")
public record RegionPage(
        List<RegionView> regions,
        @Schema(nullable = true) @Nullable String next) {}
