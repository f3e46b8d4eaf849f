package dev.boltmem.client;

/** Hears how far a long call has come, about ten times a second. What it throws ends that call. */
@FunctionalInterface
public interface Progress {
    void report(long bytesDone, long bytes);
}
