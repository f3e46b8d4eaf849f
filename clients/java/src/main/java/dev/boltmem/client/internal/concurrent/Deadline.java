package dev.boltmem.client.internal.concurrent;

import java.time.Duration;

/** The moment at which a wait ends. */
public record Deadline(long nanoTime) {
    private static final Duration CENTURY = Duration.ofDays(36_500);
    /** Short enough that a broker which vanished without closing the connection is noticed. */
    private static final long MAX_POLL_MS = 300_000;

    public static Deadline after(Duration timeout) {
        return new Deadline(System.nanoTime() + (timeout.compareTo(CENTURY) > 0 ? CENTURY : timeout).toNanos());
    }

    /** Rounded up, so that it is 0 only once the deadline has passed. */
    public long leftMs() {
        return Math.max(0, (nanoTime - System.nanoTime() + 999_999) / 1_000_000);
    }

    public boolean passed() {
        return leftMs() == 0;
    }

    /** The length of the next of the polls into which a long wait is cut. */
    public int pollMs() {
        return (int) Math.min(leftMs(), MAX_POLL_MS);
    }
}
