package dev.boltmem.peer;

import dev.boltmem.common.Limits;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What each side says of itself once it has proved the secret.
 *
 * @param session chosen by the dialer; it ties data streams to their control connection
 * @param purpose {@code control}, or a stream's purpose
 * @param features the names of its {@link Feature}s; the first release sends none
 * @param tlsKey its public key for TLS, in hexadecimal; the first release cannot encrypt
 * @param encrypt whether it wants this connection encrypted. One side's wish is enough, if both have a key.
 */
record Hello(
        String node,
        String epoch,
        int peerPort,
        String session,
        String purpose,
        @Nullable List<String> features,
        @Nullable String tlsKey,
        @Nullable Boolean encrypt) {
    static final String CONTROL = "control";

    Hello {
        Limits.checkBetween("peerPort", peerPort, 1, 65_535);
    }
}
