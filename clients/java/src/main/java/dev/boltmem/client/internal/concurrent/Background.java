package dev.boltmem.client.internal.concurrent;

import java.lang.ref.Cleaner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The client's threads. All are daemons, and start only when needed. */
public final class Background {
    private static final ExecutorService WORKERS = Executors.newCachedThreadPool(daemons("boltmem-client"));
    private static final ScheduledThreadPoolExecutor TIMER =
            new ScheduledThreadPoolExecutor(1, daemons("boltmem-client-timer"));
    private static final Cleaner CLEANER = Cleaner.create(daemons("boltmem-client-cleaner"));

    static {
        TIMER.setRemoveOnCancelPolicy(true);
    }

    private Background() {}

    public static void run(Runnable work) {
        WORKERS.execute(work);
    }

    public static Future<?> after(long delayMs, Runnable work) {
        return TIMER.schedule(work, delayMs, TimeUnit.MILLISECONDS);
    }

    /** The action must not refer to the object. */
    public static Cleaner.Cleanable onceUnreachable(Object object, Runnable action) {
        return CLEANER.register(object, action);
    }

    /** Cancelling the future interrupts the work. A result that comes too late for it goes to {@code discard}. */
    public static <T> CompletableFuture<T> supply(Supplier<T> work, Consumer<T> discard) {
        CompletableFuture<T> result = new CompletableFuture<>();
        AtomicBoolean returned = new AtomicBoolean();
        Future<?> task = WORKERS.submit(() -> {
            try {
                T value = work.get();
                returned.set(true);
                if (!result.complete(value)) {
                    discard.accept(value);
                }
            } catch (RuntimeException | Error failure) {
                returned.set(true);
                result.completeExceptionally(failure);
            }
        });
        var unused = result.whenComplete((value, failure) -> {
            // Once the work has returned, its thread runs the caller's stages, which must not be interrupted.
            if (!returned.get()) {
                task.cancel(true);
            }
        });
        return result;
    }

    private static ThreadFactory daemons(String name) {
        return work -> {
            Thread thread = new Thread(work, name);
            thread.setDaemon(true);
            return thread;
        };
    }
}
