package dev.boltmem.client;

/** The region or the broker object has been closed. */
public final class ClosedException extends BoltmemException {
    private static final long serialVersionUID = 2924291516500079368L;

    public ClosedException(String message) {
        super(message);
    }
}
