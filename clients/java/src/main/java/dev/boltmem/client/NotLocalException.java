package dev.boltmem.client;

/** The memory is out of this process's reach. */
public final class NotLocalException extends BoltmemException {
    private static final long serialVersionUID = 5081274234719118111L;

    public NotLocalException(String message) {
        super(message);
    }
}
