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
 */
record Hello(
        String node,
        String epoch,
        int peerPort,
        String session,
        String purpose,
        @Nullable List<String> features) {
    static final String CONTROL = "control";

    Hello {
        Limits.checkBetween("peerPort", peerPort, 1, 65_535);
    }
}
