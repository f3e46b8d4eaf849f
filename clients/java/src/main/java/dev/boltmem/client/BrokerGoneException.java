package dev.boltmem.client;

import java.time.Duration;

/** The broker has stopped or restarted. Windows stay valid. Connect again, or use {@link ConnectOptions#reconnect}. */
public final class BrokerGoneException extends BrokerUnreachableException {
    private static final long serialVersionUID = 1661355063895067610L;

    public BrokerGoneException(String socket) {
        super("The broker at " + socket + " has stopped or restarted. Call Broker.connect() again.", null);
    }

    /** For a connection that reconnects. */
    public BrokerGoneException(String socket, Duration waited) {
        super(
                "The broker at " + socket + " has stopped, and has not come back within " + waited.toMillis()
                        + " ms. This connection goes on when it does.",
                null);
    }
}
