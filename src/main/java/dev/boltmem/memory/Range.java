package dev.boltmem.memory;

/** Whole pages of one slab. */
public record Range(Slab slab, long offset, long length) {
    public long address() {
        return slab.address() + offset;
    }

    public long end() {
        return offset + length;
    }
}
