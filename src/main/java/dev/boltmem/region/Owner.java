package dev.boltmem.region;

/** A worker's connection. The regions that it made end with it, unless they are kept. */
public record Owner(String worker, long pid) {
    /** A worker that comes back after a restart chooses its own name, with this prefix. */
    public static final String RECONNECTING = "wr_";

    public boolean reconnects() {
        return worker.startsWith(RECONNECTING);
    }
}
