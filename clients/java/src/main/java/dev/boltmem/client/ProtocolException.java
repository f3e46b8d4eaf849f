package dev.boltmem.client;

/** The answer is not one that a broker gives. */
public final class ProtocolException extends BoltmemException {
    ProtocolException(String message) {
        super(message);
    }
}
