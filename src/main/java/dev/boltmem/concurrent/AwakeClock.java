package dev.boltmem.concurrent;

import io.micrometer.core.instrument.Clock;
import java.util.concurrent.TimeUnit;

/**
 * Counts only the time in which this process runs, so that its own pause is no peer's timeout and no worker's lapsed
 * lease. It advances by at most a short step between two ticks, and stands still when they fail to come.
 */
public final class AwakeClock implements Clock {
    private record Tick(long realNanos, long awakeNanos) {}

    static final long TICK_MS = 100;
    private static final long MAX_STEP_NANOS = TimeUnit.MILLISECONDS.toNanos(4 * TICK_MS);

    private final Clock real;
    private volatile Tick last;

    public AwakeClock(Clock real) {
        this.real = real;
        last = new Tick(real.monotonicTime(), 0);
    }

    public void tick() {
        long realNanos = real.monotonicTime();
        last = new Tick(realNanos, at(last, realNanos));
    }

    @Override
    public long monotonicTime() {
        return at(last, real.monotonicTime());
    }

    private static long at(Tick since, long realNanos) {
        return since.awakeNanos() + Math.min(realNanos - since.realNanos(), MAX_STEP_NANOS);
    }

    @Override
    public long wallTime() {
        return real.wallTime();
    }
}
