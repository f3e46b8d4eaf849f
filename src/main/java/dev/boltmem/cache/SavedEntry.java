package dev.boltmem.cache;

import org.jspecify.annotations.Nullable;

/** What the next broker needs to know of an entry in memory. It is part of a stored format: see docs/protocols.md. */
public record SavedEntry(String key, @Nullable String parent, String identity, long size, String slab, long offset) {
    static SavedEntry of(Entry entry) {
        EntryInfo info = entry.info;
        return new SavedEntry(
                info.key().text(),
                info.parent() == null ? null : info.parent().text(),
                info.identity().text(),
                info.size(),
                entry.range.slab().id(),
                entry.range.offset());
    }

    EntryInfo info() {
        return new EntryInfo(Key.parse(key), parent == null ? null : Key.parse(parent), Key.parse(identity), size);
    }
}
