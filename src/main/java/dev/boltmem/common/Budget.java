package dev.boltmem.common;

import java.util.concurrent.atomic.AtomicLong;

/** A share of the heap, for things of which a count would not say how much room they take. */
public final class Budget {
    private final String what;
    private final long limitBytes;
    private final String remedy;
    private final AtomicLong usedBytes = new AtomicLong();

    /** {@code what} starts a sentence, in the plural; {@code remedy} starts another. */
    public Budget(String what, long limitBytes, String remedy) {
        this.what = what;
        this.limitBytes = limitBytes;
        this.remedy = remedy;
    }

    /** Refuses with 413. */
    public void take(long bytes) {
        long before = usedBytes.getAndUpdate(used -> used + bytes > limitBytes ? used : used + bytes);
        if (before + bytes > limitBytes) {
            throw Problem.of(
                    Code.LIMIT_EXCEEDED,
                    "%s take %s of the %s of heap that they may, and this one needs %s. %s, or %s.",
                    what,
                    Sizes.format(before),
                    Sizes.format(limitBytes),
                    Sizes.format(bytes),
                    remedy,
                    Limits.MORE_HEAP);
        }
    }

    /** For what can no longer be refused. Those who come later are refused in its place. */
    public void overdraw(long bytes) {
        usedBytes.addAndGet(bytes);
    }

    public void giveBack(long bytes) {
        usedBytes.addAndGet(-bytes);
    }
}
