package dev.boltmem.common;

/** The stated bounds on requests and queues. docs/rest.md lists them for users. */
public final class Limits {
    public static final int JSON_BODY_BYTES = 256 << 10;
    public static final int WORKER_FRAME_BYTES = 1 << 20;
    public static final int TRANSFER_BODY_BYTES = 24 << 20;
    public static final int JSON_DEPTH = 16;
    public static final int SEGMENTS = 262_144;
    public static final int LABELS = 32;
    public static final int LABEL_KEY_LENGTH = 128;
    public static final int LABEL_VALUE_LENGTH = 1024;
    public static final int REASON_LENGTH = 1024;
    public static final int DIMENSIONS = 32;
    public static final int REGIONS = 262_144;
    public static final int PAGE_LENGTH = 10_000;
    public static final int WAITERS = 4096;
    public static final int STREAMS = 3072;
    public static final long WAIT_MS = 3_600_000;
    public static final long TTL_SECONDS = 10L * 365 * 24 * 3600;
    public static final int WORKER_CONNECTIONS = 1024;
    public static final int HOLDS_PER_WORKER = 524_288;
    public static final int RUNNING_TRANSFERS = 8192;
    public static final int TRANSFER_HISTORY = 10_000;
    public static final int PEERS = 256;
    public static final int CONNECTIONS_PER_DEVICE = 256;

    private Limits() {}

    /** Refuses an amount above its limit, with 413. */
    public static void check(String what, long amount, long limit) {
        if (amount > limit) {
            throw Problem.of(Code.LIMIT_EXCEEDED, "%s: %d is above the limit of %d.", what, amount, limit);
        }
    }

    /** Refuses a value below its minimum with 400, and one above its limit with 413. */
    public static long checkBetween(String what, long value, long minimum, long limit) {
        if (value < minimum) {
            throw Problem.invalid("%s must be at least %d, not %d.", what, minimum, value);
        }
        check(what, value, limit);
        return value;
    }
}
