package dev.boltmem.client;

/** A model's files cannot be loaded, or its regions are not what its manifest says. */
public final class InvalidWeightsException extends BoltmemException {
    InvalidWeightsException(String message) {
        super(message);
    }

    InvalidWeightsException(String message, Throwable cause) {
        super(message, cause);
    }
}
