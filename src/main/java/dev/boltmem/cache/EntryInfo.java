package dev.boltmem.cache;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import org.jspecify.annotations.Nullable;

/** All that the broker knows of an entry but its bytes. */
record EntryInfo(Key key, @Nullable Key parent, Key identity, long size) {
    EntryInfo {
        Limits.checkBetween("An entry's size", size, 1, Limits.CACHE_ENTRY_BYTES);
        if (parent != null && key.snapshot()) {
            throw Problem.invalid("A snapshot needs no entry before it. Leave parent out.");
        }
        if (key.equals(parent)) {
            throw Problem.invalid("An entry cannot be its own parent. Give the key of the chunk before it.");
        }
    }
}
