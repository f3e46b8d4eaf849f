package dev.boltmem.cache;

/** Hears of each entry in memory once its bytes are in place, and again before they move or go. */
public interface EntryRecorder {
    void save(SavedEntry entry);

    void remove(String key);
}
