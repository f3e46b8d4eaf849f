package dev.boltmem.memory;

import org.jspecify.annotations.Nullable;

/** A region that has a range. {@code heldBy} says who holds it if it has been deleted, and is null while it is live. */
public record Occupant(Range range, String name, @Nullable String heldBy) {}
