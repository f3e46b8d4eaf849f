package dev.boltmem.client;

/** The client stopped waiting. What it waited for may still happen. */
public final class DeadlineException extends BoltmemException {
    private static final long serialVersionUID = 983066142794451175L;

    public DeadlineException(String message) {
        super(message);
    }
}
