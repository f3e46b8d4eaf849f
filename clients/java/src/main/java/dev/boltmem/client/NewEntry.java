package dev.boltmem.client;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The checked description of an entry that is to be stored. */
final class NewEntry {
    final byte[] identity;
    final byte[] key;
    final int size;
    final byte @Nullable [] parent;
    final boolean snapshot;

    NewEntry(byte[] identity, byte[] key, int size, byte @Nullable [] parent, boolean snapshot) {
        if (size < 1) {
            throw ApiException.invalid("An entry must have at least 1 byte, not " + size + ".");
        }
        if (Arrays.equals(key, parent)) {
            throw ApiException.invalid("An entry cannot be its own parent.");
        }
        this.identity = identity;
        this.key = CacheKeys.checked(key);
        this.size = size;
        this.parent = parent == null ? null : CacheKeys.checked(parent);
        this.snapshot = snapshot;
    }
}
