package dev.boltmem.region;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The body of {@code POST /regions}. */
public record CreateRequest(
        @Nullable Object size,
        @Nullable String name,
        @Nullable String dtype,
        @Nullable List<Long> shape,
        @Nullable Map<String, String> labels,
        @Nullable Long ttlSeconds,
        @Nullable List<String> require,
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
