package dev.boltmem.app;

import dev.boltmem.concurrent.Threads;

/** Ends a process whose shutdown is stuck. The kernel frees the slabs that no keeper has, and link processes follow. */
final class ExitDeadline {
    private static final long SECONDS = 9;

    private ExitDeadline() {}

    static void install() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> Threads.start("exit-deadline", ExitDeadline::haltLater)));
    }

    private static void haltLater() {
        Threads.sleep(SECONDS * 1000);
        // From another thread, as a log that nobody reads may be what is stuck.
        Threads.start(
                "last-words", () -> System.err.println("boltmem: Still not stopped after " + SECONDS + " s. Exiting."));
        Threads.sleep(100);
        Runtime.getRuntime().halt(1);
    }
}
