package dev.boltmem.client;

import org.jspecify.annotations.Nullable;

/** The base of the client's errors. The message names the cause and the remedy, and is safe to print. */
public class BoltmemException extends RuntimeException {
    BoltmemException(String message) {
        this(message, null);
    }

    BoltmemException(String message, @Nullable Throwable cause) {
        super(Printable.of(message), cause);
    }
}
