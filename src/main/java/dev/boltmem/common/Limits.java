package dev.boltmem.common;

/** The stated bounds on requests and queues. docs/rest.md lists them for users. */
public final class Limits {
    public static final int JSON_BODY_BYTES = 256 << 10;
    public static final int WORKER_FRAME_BYTES = 1 << 20;
    public static final int TRANSFER_BODY_BYTES = 24 << 20;
    public static final int JSON_DEPTH = 16;
    public static final int JSON_TEXT_LENGTH = JSON_BODY_BYTES;
    public static final int SEGMENTS = 262_144;
    public static final int LABELS = 32;
    public static final int LABEL_KEY_LENGTH = 128;
    public static final int LABEL_VALUE_LENGTH = 1024;
    public static final int NAME_LENGTH = 200;
    public static final int REASON_LENGTH = 1024;
    public static final int DIMENSIONS = 32;
    public static final int REGIONS = 262_144;
    public static final int PAGE_LENGTH = 10_000;
    public static final long WAIT_MS = 3_600_000;
    public static final long TTL_SECONDS = 10L * 365 * 24 * 3600;
    /** The socket takes as many connections for events, and as many for transfers. */
    public static final int WORKERS = 1024;

    public static final int FORKED_CHILDREN = 4096;
    public static final int HOLDS_PER_WORKER = 524_288;
    public static final int RUNNING_TRANSFERS = 8192;
    public static final int TRANSFER_HISTORY = 10_000;
    public static final int PEERS = 256;
    public static final int CONNECTIONS_PER_DEVICE = 256;
    public static final int CACHE_KEYS = 16_384;
    public static final long CACHE_ENTRY_BYTES = 1L << 40;

    public static final int SYNC_FILES = 20_000;
    public static final long SYNC_FILE_BYTES = 1L << 42;

    public static final long JSON_BODY_MS = 60_000;
    /** Of each kind: for regions, and for transfers. A wait over HTTP keeps about 100 KB of Tomcat's buffers. */
    public static final int WAITERS = 8192;

    /** Ends the sentence that says what to do about a limit that grows with the heap. */
    public static final String MORE_HEAP = "give the broker a larger heap, as with BOLTMEM_JAVA_OPTS=-Xmx8g";

    // The rest grow with the heap. Some collectors report a little less than -Xmx, hence the rounding.
    private static final long HEAP_BYTES = Sizes.roundUp(Runtime.getRuntime().maxMemory(), 32 * Sizes.MIB);

    /** Each takes about 200 bytes. */
    public static final long HOLDS = HEAP_BYTES / 4096;

    /** In each tier of the cache. Each takes about 400 bytes. */
    public static final long CACHE_ENTRIES = HEAP_BYTES / 2048;

    public static final long REGION_RECORD_BYTES = HEAP_BYTES / 4;
    public static final long JSON_BODIES_BYTES = HEAP_BYTES / 8;
    public static final long QUEUED_TRANSFER_BYTES = HEAP_BYTES / 16;
    public static final long TRANSFER_HISTORY_BYTES = HEAP_BYTES / 64;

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
