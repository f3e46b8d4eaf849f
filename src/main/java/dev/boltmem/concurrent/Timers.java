package dev.boltmem.concurrent;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Clock;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs deadlines and periodic checks on one thread. Its tasks must not block. */
public final class Timers implements AutoCloseable {
    @FunctionalInterface
    public interface Scheduled {
        void cancel();
    }

    private static final Logger LOG = LoggerFactory.getLogger(Timers.class);

    private final ScheduledThreadPoolExecutor thread;
    private final AwakeClock clock = new AwakeClock(Clock.SYSTEM);

    public Timers(String name) {
        thread = new ScheduledThreadPoolExecutor(1, Threads.named(name), new ThreadPoolExecutor.DiscardPolicy());
        thread.setRemoveOnCancelPolicy(true);
        every(AwakeClock.TICK_MS, clock::tick);
    }

    /** The clock for deadlines, which stands still while this process does. */
    public Clock clock() {
        return clock;
    }

    public Scheduled after(long delayMs, Runnable task) {
        return new Deadline(clock.monotonicTime() + TimeUnit.MILLISECONDS.toNanos(delayMs), logged(task)).schedule();
    }

    /** The executor goes by real time, so after a pause it calls too early, and is asked again for the rest. */
    private final class Deadline implements Scheduled {
        private final long dueNanos;
        private final Runnable task;
        private @Nullable Future<?> scheduled;
        private boolean cancelled;

        Deadline(long dueNanos, Runnable task) {
            this.dueNanos = dueNanos;
            this.task = task;
        }

        synchronized Deadline schedule() {
            if (!cancelled) {
                scheduled = thread.schedule(this::runIfDue, dueNanos - clock.monotonicTime(), TimeUnit.NANOSECONDS);
            }
            return this;
        }

        private void runIfDue() {
            if (clock.monotonicTime() >= dueNanos) {
                task.run();
            } else {
                schedule();
            }
        }

        @Override
        public synchronized void cancel() {
            cancelled = true;
            requireNonNull(scheduled).cancel(false);
        }
    }

    /** Runs at each multiple of the period, so that the tasks of an idle broker share their wake-ups. */
    public Scheduled every(long periodMs, Runnable task) {
        AtomicBoolean cancelled = new AtomicBoolean();
        atNextMultiple(TimeUnit.MILLISECONDS.toNanos(periodMs), logged(task), cancelled);
        return () -> cancelled.set(true);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void atNextMultiple(long periodNanos, Runnable task, AtomicBoolean cancelled) {
        Runnable turn = () -> {
            if (!cancelled.get()) {
                task.run();
                atNextMultiple(periodNanos, task, cancelled);
            }
        };
        thread.schedule(turn, periodNanos - Math.floorMod(System.nanoTime(), periodNanos), TimeUnit.NANOSECONDS);
    }

    /** Runs the task unless the future ends first. */
    public void deadline(CompletableFuture<?> future, long delayMs, Runnable task) {
        if (!future.isDone()) {
            Futures.onEnd(future, after(delayMs, task)::cancel);
        }
    }

    private static Runnable logged(Runnable task) {
        return () -> {
            try {
                task.run();
            } catch (RuntimeException | Error failure) {
                LOG.error("A timer's task failed", failure);
            }
        };
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }
}
