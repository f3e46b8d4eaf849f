package dev.boltmem.restart.keeper;

import dev.boltmem.platform.Descriptor;

/** A descriptor that the keeper holds. Its name is {@link #RECORD}, or one of the prefixes and an id. */
public record Item(String name, long bytes, Descriptor descriptor) {
    public static final String RECORD = "record";
    public static final String SLAB = "slab/";
    public static final String CONNECTION = "connection/";
    public static final String PIPE = "pipe/";
}
