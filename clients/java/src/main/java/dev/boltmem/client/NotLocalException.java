package dev.boltmem.client;

/** The memory is out of this process's reach. */
public final class NotLocalException extends BoltmemException {
    NotLocalException(String message) {
        super(message);
    }
}
