package dev.boltmem.common;

import io.micrometer.core.instrument.Clock;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** For warnings that a stranger can cause at will: in ten minutes, each line once, and only so many lines. */
public final class RateLimitedLog {
    static final int MAX_LINES = 50;
    static final long PERIOD_MINUTES = 10;

    private final Consumer<String> log;
    private final Clock clock;
    private final Set<String> written = new HashSet<>();
    private long periodStartNanos;

    public RateLimitedLog(Consumer<String> log, Clock clock) {
        this.log = log;
        this.clock = clock;
        periodStartNanos = clock.monotonicTime();
    }

    public synchronized void warn(String line) {
        if (clock.monotonicTime() - periodStartNanos >= TimeUnit.MINUTES.toNanos(PERIOD_MINUTES)) {
            periodStartNanos = clock.monotonicTime();
            written.clear();
        }
        if (written.size() < MAX_LINES && written.add(line)) {
            log.accept(line);
            if (written.size() == MAX_LINES) {
                log.accept("More lines of this kind are left out, for up to " + PERIOD_MINUTES + " minutes.");
            }
        }
    }
}
