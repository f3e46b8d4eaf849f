package dev.boltmem.client;

/** The broker has stopped or restarted, and its regions went with it. Connect again. */
public final class BrokerGoneException extends BrokerUnreachableException {
    private static final long serialVersionUID = 1661355063895067610L;

    public BrokerGoneException(String socket) {
        super(
                "The broker at " + socket
                        + " has stopped or restarted, and its regions went with it. Call Broker.connect() again.",
                null);
    }
}
