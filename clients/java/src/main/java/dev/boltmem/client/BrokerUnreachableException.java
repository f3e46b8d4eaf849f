package dev.boltmem.client;

import org.jspecify.annotations.Nullable;

/** The broker cannot be reached, or the connection broke during a call. */
public class BrokerUnreachableException extends BoltmemException {
    BrokerUnreachableException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
