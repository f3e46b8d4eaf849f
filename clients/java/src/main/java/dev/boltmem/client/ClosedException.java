package dev.boltmem.client;

/** The region or the broker object has been closed. */
public final class ClosedException extends BoltmemException {
    ClosedException(String message) {
        super(message);
    }
}
