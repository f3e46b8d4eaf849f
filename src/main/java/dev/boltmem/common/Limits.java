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
    /** Each keeps one of the server's 200 threads. */
    public static final int LISTS_BEING_SENT = 64;

    public static final int PAGE_FILES_BEING_SENT = 32;

    public static final long WAIT_MS = 3_600_000;
    public static final long TTL_SECONDS = 10L * 365 * 24 * 3600;
    public static final int WORKER_CONNECTIONS = 1024;
    public static final int HOLDS_PER_WORKER = 524_288;
    public static final int RUNNING_TRANSFERS = 8192;
    public static final int TRANSFER_HISTORY = 10_000;
    public static final int PEERS = 256;
    public static final int CONNECTIONS_PER_DEVICE = 256;

    public static final long JSON_BODY_MS = 60_000;
    public static final long UNREAD_BODY_MS = 10_000;
    public static final long SPOOLED_BODY_BYTES = 512 * Sizes.MIB;

    /** Ends the sentence that says what to do about a limit that grows with the heap. */
    public static final String MORE_HEAP = "give the broker a larger heap, as with BOLTMEM_JAVA_OPTS=-Xmx2g";

    // The rest grow with the heap, and together take about two thirds of it. Some collectors report a little less
    // than -Xmx, hence the rounding.
    private static final int HEAP_MIB =
            (int) Math.min(16_384, Sizes.roundUp(Runtime.getRuntime().maxMemory() / Sizes.MIB, 32));

    /** Class histograms with 2,000 of each show 39 KB for a wait, and 38 KB for an upload. */
    public static final int OPEN_REQUESTS = 9 * HEAP_MIB;

    public static final int OPEN_REQUESTS_OF_A_KIND = 8 * HEAP_MIB;
    public static final int WAITERS = OPEN_REQUESTS_OF_A_KIND;
    public static final int UNFINISHED_HEADS = HEAP_MIB;
    /** Each has 16 KiB of direct buffers, whose limit is the heap's size. */
    public static final int HTTP_CONNECTIONS = 24 * HEAP_MIB;

    public static final int TLS_CONNECTIONS = 12 * HEAP_MIB;
    /** Each takes about 200 bytes. */
    public static final int HOLDS = 192 * HEAP_MIB;

    /** It also gets what a larger heap saves because the broker's own part does not grow. */
    public static final long REGION_RECORD_BYTES = (HEAP_MIB + 2L * Math.max(0, HEAP_MIB - 256)) * Sizes.MIB * 3 / 32;

    public static final long PARSING_BYTES = HEAP_MIB * Sizes.MIB * 3 / 32;
    public static final long QUEUED_TRANSFER_BYTES = HEAP_MIB * Sizes.MIB / 16;
    public static final long BUFFERED_BODY_BYTES = HEAP_MIB * Sizes.MIB / 32;
    public static final long WORKER_FRAMES_BYTES = HEAP_MIB * Sizes.MIB / 64;
    public static final long TRANSFER_HISTORY_BYTES = HEAP_MIB * Sizes.MIB / 64;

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
