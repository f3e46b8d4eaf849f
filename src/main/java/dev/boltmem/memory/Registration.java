package dev.boltmem.memory;

import org.jspecify.annotations.Nullable;

/** Either the JSON that a region shows under {@code registrations}, or its reason under {@code unavailable}. */
public record Registration(
        @Nullable Object details, @Nullable String reason) {
    public static Registration of(Object details) {
        return new Registration(details, null);
    }

    public static Registration unavailable(String reason) {
        return new Registration(null, reason);
    }
}
