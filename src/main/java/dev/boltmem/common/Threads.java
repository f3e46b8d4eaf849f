package dev.boltmem.common;

import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.slf4j.LoggerFactory;

/** Makes the broker's threads: named daemons, with bounded queues. */
public final class Threads {
    private Threads() {}

    public static Thread start(String name, Runnable work) {
        Thread thread = named(name).newThread(work);
        thread.start();
        return thread;
    }

    /** A pool that shrinks to nothing while idle, and rejects work beyond its queue. */
    public static ExecutorService pool(String name, int threads, int queueLength) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads, threads, 30, TimeUnit.SECONDS, new LinkedBlockingQueue<>(queueLength), named(name));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    static ThreadFactory named(String name) {
        return work -> {
            Thread thread = new Thread(work, "boltmem-" + name);
            thread.setDaemon(true);
            thread.setUncaughtExceptionHandler((dead, failure) ->
                    LoggerFactory.getLogger(Threads.class).error("{} died", dead.getName(), failure));
            return thread;
        };
    }

    /** Returns false if the thread was interrupted, which means that its owner is closing. */
    public static boolean sleep(long durationMs) {
        try {
            Thread.sleep(durationMs);
            return true;
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Waits for a future to end either way. Returns false if it had not by the deadline. */
    public static boolean awaitEnd(Future<?> future, long timeoutMs) {
        try {
            future.get(timeoutMs, TimeUnit.MILLISECONDS);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException | CancellationException | TimeoutException ignored) {
            // The caller reads the outcome from the future.
        }
        return future.isDone();
    }
}
