package dev.boltmem.client;

import org.jspecify.annotations.Nullable;

/** The base of the client's errors. The message names the cause and the remedy, and is safe to print. */
public class BoltmemException extends RuntimeException {
    private static final long serialVersionUID = -1898630847292276899L;

    public BoltmemException(String message) {
        this(message, null);
    }

    BoltmemException(String message, @Nullable Throwable cause) {
        super(Printable.of(message), cause);
    }

    public static BoltmemException interrupted(Exception cause) {
        Thread.currentThread().interrupt();
        return new BoltmemException("The thread was interrupted during a call to the broker.", cause);
    }
}
