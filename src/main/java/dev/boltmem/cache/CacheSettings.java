package dev.boltmem.cache;

import java.nio.file.Path;

/** The checked {@code boltmem.cache} keys. A tier of 0 bytes is off. */
public record CacheSettings(long memoryBytes, long diskBytes, long diskWriteBytesPerDay, Path folder) {}
