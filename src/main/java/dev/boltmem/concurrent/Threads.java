package dev.boltmem.concurrent;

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

    /**
     * Waits for a future to end either way. Returns false if it had not by the deadline. It waits in parts, so that a
     * pause of this process uses up only one of them.
     */
    public static boolean awaitEnd(Future<?> future, long timeoutMs) {
        long partMs = Math.max(100, timeoutMs / 8);
        for (long leftMs = timeoutMs; leftMs > 0 && !future.isDone(); leftMs -= partMs) {
            try {
                future.get(Math.min(partMs, leftMs), TimeUnit.MILLISECONDS);
            } catch (InterruptedException closing) {
                Thread.currentThread().interrupt();
                break;
            } catch (ExecutionException | CancellationException | TimeoutException ignored) {
                // The caller reads the outcome from the future.
            }
        }
        return future.isDone();
    }
}
