package dev.boltmem.client;

/** The client stopped waiting. What it waited for may still happen. */
public final class DeadlineException extends BoltmemException {
    DeadlineException(String message) {
        super(message);
    }
}
