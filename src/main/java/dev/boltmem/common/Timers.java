package dev.boltmem.common;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs deadlines and periodic checks on one thread. Its tasks must not block. */
public final class Timers implements AutoCloseable {
    @FunctionalInterface
    public interface Scheduled {
        void cancel();
    }

    private static final Logger LOG = LoggerFactory.getLogger(Timers.class);

    private final ScheduledThreadPoolExecutor thread =
            new ScheduledThreadPoolExecutor(1, Threads.named("timers"), new ThreadPoolExecutor.DiscardPolicy());

    public Timers() {
        thread.setRemoveOnCancelPolicy(true);
    }

    public Scheduled after(long delayMs, Runnable task) {
        Future<?> scheduled = thread.schedule(logged(task), delayMs, TimeUnit.MILLISECONDS);
        return () -> scheduled.cancel(false);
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
            } catch (RuntimeException failure) {
                LOG.error("A timer's task failed", failure);
            }
        };
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }
}
