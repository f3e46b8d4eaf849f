package dev.boltmem.cli.command;

import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.BoltmemException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What a command takes back unless it finishes: after an error, and on Ctrl-C or SIGTERM. */
public final class Undo implements AutoCloseable {
    private final Streams streams;
    private final Deque<Runnable> steps = new ArrayDeque<>();
    private final Thread onSignal = new Thread(this::interrupt, "undo");
    private boolean interrupted;

    Undo(Streams streams) {
        this.streams = streams;
        Runtime.getRuntime().addShutdownHook(onSignal);
    }

    /** A signal that comes during {@code make} waits for it, so that nothing is made and then forgotten. */
    public synchronized <T> T make(Supplier<T> make, Consumer<T> takeBack) {
        if (interrupted) {
            throw CommandFailure.usage("Interrupted.");
        }
        T made = make.get();
        steps.push(() -> takeBack.accept(made));
        return made;
    }

    /** What was made stays. */
    public synchronized void commit() {
        steps.clear();
    }

    /** Errors that follow a signal come from the undoing, and are not worth showing. */
    synchronized boolean wasInterrupted() {
        return interrupted;
    }

    private synchronized void interrupt() {
        interrupted = true;
        takeBack();
    }

    private synchronized void takeBack() {
        while (!steps.isEmpty()) {
            try {
                steps.pop().run();
            } catch (BoltmemException | CommandFailure failure) {
                if (interrupted) {
                    streams.complain("Could not clean up. " + failure.getMessage());
                }
            }
        }
    }

    @Override
    public void close() {
        takeBack();
        try {
            Runtime.getRuntime().removeShutdownHook(onSignal);
        } catch (IllegalStateException shuttingDown) {
            // The hook is running, and ends the process.
        }
    }
}
