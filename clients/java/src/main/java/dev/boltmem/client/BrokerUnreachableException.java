package dev.boltmem.client;

import org.jspecify.annotations.Nullable;

/** The broker cannot be reached, or the connection broke during a call. */
public class BrokerUnreachableException extends BoltmemException {
    private static final long serialVersionUID = 7015239323261097310L;

    public BrokerUnreachableException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
