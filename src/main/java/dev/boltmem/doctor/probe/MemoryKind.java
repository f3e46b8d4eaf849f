package dev.boltmem.doctor.probe;

import org.jspecify.annotations.Nullable;

/** The memory that is offered to {@code ibv_reg_mr}, with what one published experiment on an M3 Ultra found. */
public enum MemoryKind {
    MALLOC("malloc", "malloc", "failed on an M3 Ultra"),
    ALIGNED_4K("aligned4k", "posix_memalign, 4 KiB", "posix_memalign failed on an M3 Ultra"),
    ALIGNED_16K("aligned16k", "posix_memalign, 16 KiB", "posix_memalign failed on an M3 Ultra"),
    ANONYMOUS("mmap", "anonymous mmap", "mmap passed on an M3 Ultra"),
    SHARED("shared", "shared memory, as in a slab", null),
    SURFACE("iosurface", "IOSurface base address", "passed on an M3 Ultra"),
    METAL("metal", "MTLBuffer contents", "passed on an M3 Ultra");

    private final String key;
    private final String label;
    private final @Nullable String published;

    MemoryKind(String key, String label, @Nullable String published) {
        this.key = key;
        this.label = label;
        this.published = published;
    }

    public String id() {
        return "memory." + key;
    }

    public String label() {
        return label;
    }

    public @Nullable String published() {
        return published;
    }
}
