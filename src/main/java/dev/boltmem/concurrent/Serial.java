package dev.boltmem.concurrent;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Runs tasks one at a time and in order, on whichever submitting thread finds it idle. State that only its tasks touch
 * needs no lock, a task may submit more, and no hand-over to another thread adds latency. Tasks must not block.
 */
public final class Serial implements Executor {
    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private boolean running;

    @Override
    public void execute(Runnable task) {
        synchronized (this) {
            if (running) {
                tasks.add(task);
                return;
            }
            running = true;
        }
        for (Runnable next = task; next != null; next = nextOrIdle()) {
            try {
                next.run();
            } catch (RuntimeException | Error bug) {
                LoggerFactory.getLogger(Serial.class).error("A task failed", bug);
            }
        }
    }

    private synchronized @Nullable Runnable nextOrIdle() {
        Runnable next = tasks.poll();
        running = next != null;
        return next;
    }
}
