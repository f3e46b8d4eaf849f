package dev.boltmem.client;

import java.time.Duration;

/** What a region must reach, and how long to wait for that: {@code Wait.upTo(Duration.ofSeconds(30)).forSeal()}. */
public record Wait(Duration timeout, long leastSignal, boolean needsSeal) {
    /** The region only has to exist, now. */
    public static final Wait NONE = upTo(Duration.ZERO);

    public Wait {
        if (timeout.isNegative()) {
            throw ApiException.invalid("A wait must be zero or longer, not " + timeout + ".");
        }
        if (leastSignal < 0) {
            throw ApiException.invalid("A signal must be at least 0, not " + leastSignal + ".");
        }
    }

    public static Wait upTo(Duration timeout) {
        return new Wait(timeout, 0, false);
    }

    public Wait forSignal(long atLeast) {
        return new Wait(timeout, atLeast, needsSeal);
    }

    public Wait forSeal() {
        return new Wait(timeout, leastSignal, true);
    }

    boolean isMetBy(Region region) {
        return region.signalValue() >= leastSignal && (region.isSealed() || !needsSeal);
    }
}
