package dev.boltmem.client;

/** A model's files cannot be loaded, or its regions are not what its manifest says. */
public final class InvalidWeightsException extends BoltmemException {
    private static final long serialVersionUID = 7415557493706907452L;

    public InvalidWeightsException(String message) {
        super(message);
    }

    public InvalidWeightsException(String message, Throwable cause) {
        super(message, cause);
    }
}
