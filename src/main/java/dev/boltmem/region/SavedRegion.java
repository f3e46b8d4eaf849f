package dev.boltmem.region;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What the next broker needs to know of a region that has memory. It is part of a stored format: see docs/protocols.md.
 *
 * @param beingWritten whether an upload or a transfer has begun or is due to write to it, and has not finished
 * @param partialCopy whether it exists only for a transfer or a broadcast that will fill and seal it
 */
public record SavedRegion(
        String id,
        @Nullable String name,
        Description description,
        String slab,
        long offset,
        @Nullable Owner owner,
        @Nullable Instant expiresAt,
        Region.Status status,
        @Nullable String copyOf,
        boolean beingWritten,
        boolean partialCopy) {}
