package dev.boltmem.region;

import io.swagger.v3.oas.annotations.media.ArraySchema;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The body of {@code POST /regions}. */
@Schema(name = "CreateRegion")
public record CreateRequest(
        @Nullable Object size,

        @Schema(pattern = "^[A-Za-z0-9._:-]{1,200}$") @Nullable
        String name,

        @Nullable String dtype,
        @ArraySchema(maxItems = 32) @Nullable List<Long> shape,
        @Schema(maxProperties = 32) @Nullable Map<String, String> labels,
        @Schema(minimum = "1") @Nullable Long ttlSeconds,

        @ArraySchema(schema = @Schema(allowableValues = {"verbs", "metal", "iosurface"})) @Nullable
        List<String> require,

        @Nullable Boolean remoteAccess) {

    public NewRegion checked(boolean zeroed, @Nullable Owner owner) {
        return new NewRegion(
                name,
                Description.of(size, dtype, shape, labels),
                ttlSeconds,
                require == null ? List.of() : require,
                Objects.requireNonNullElse(remoteAccess, false),
                zeroed,
                owner);
    }
}
