package dev.boltmem.client;

import java.time.Duration;

/** The moment at which a wait ends. */
record Deadline(long nanoTime) {
    private static final Duration CENTURY = Duration.ofDays(36_500);
    /** Short enough that a broker which vanished without closing the connection is noticed. */
    private static final long LONGEST_POLL_MS = 300_000;

    static Deadline after(Duration timeout) {
        if (timeout.isNegative()) {
            throw ApiException.invalid("A timeout must be zero or more, not " + timeout + ".");
        }
        return new Deadline(System.nanoTime() + (timeout.compareTo(CENTURY) > 0 ? CENTURY : timeout).toNanos());
    }

    /** Rounded up, so that it is 0 only once the deadline has passed. */
    long leftMs() {
        return Math.max(0, (nanoTime - System.nanoTime() + 999_999) / 1_000_000);
    }

    boolean passed() {
        return leftMs() == 0;
    }

    /** The length of the next of the polls into which a long wait is cut. */
    int pollMs() {
        return (int) Math.min(leftMs(), LONGEST_POLL_MS);
    }
}
