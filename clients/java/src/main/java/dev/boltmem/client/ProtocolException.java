package dev.boltmem.client;

/** The answer is not one that a broker gives. */
public final class ProtocolException extends BoltmemException {
    private static final long serialVersionUID = 9170652685486830560L;

    public ProtocolException(String message) {
        super(message);
    }
}
