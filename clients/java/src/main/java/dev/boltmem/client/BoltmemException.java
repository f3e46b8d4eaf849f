package dev.boltmem.client;

import org.jspecify.annotations.Nullable;

/** The base of the client's errors. The message names the cause and the remedy. */
public class BoltmemException extends RuntimeException {
    BoltmemException(String message) {
        super(message);
    }

    BoltmemException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
