package dev.boltmem.testing;

import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** Waits for what happens in the background. The deadline only ends a failing test; it measures nothing. */
public final class Eventually {
    /** An emulated machine sets {@code test.patience}, in seconds. */
    public static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("test.patience", 60));

    private Eventually() {}

    public static void holds(ThrowingRunnable assertion) {
        Awaitility.await()
                .atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(PATIENCE.dividedBy(2000))
                .pollInSameThread()
                .untilAsserted(assertion);
    }
}
