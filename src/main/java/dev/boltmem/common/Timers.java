package dev.boltmem.common;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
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

    public Scheduled every(long periodMs, Runnable task) {
        Future<?> scheduled = thread.scheduleWithFixedDelay(logged(task), periodMs, periodMs, TimeUnit.MILLISECONDS);
        return () -> scheduled.cancel(false);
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
