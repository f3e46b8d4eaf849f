package dev.boltmem.worker;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.RateLimitedLog;
import io.micrometer.core.instrument.Clock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Who may use the socket: the broker's user and root, whatever the file's mode has become. With a group the mode
 * decides, since only the kernel knows all of a caller's groups.
 */
final class SocketAccess {
    private static final Logger LOG = LoggerFactory.getLogger(SocketAccess.class);
    private static final long ROOT = 0;

    private final long brokerUser;
    private final boolean openToGroup;
    private final RateLimitedLog refusals = new RateLimitedLog(LOG::warn, Clock.SYSTEM);

    SocketAccess(long brokerUser, boolean openToGroup) {
        this.brokerUser = brokerUser;
        this.openToGroup = openToGroup;
    }

    /** Throws if this user, who could connect, may not go on. */
    void check(long caller) {
        if (!openToGroup && caller != brokerUser && caller != ROOT) {
            Problem refused = Problem.of(
                    Code.FORBIDDEN,
                    "The broker runs as user %d, and the caller as %d. Set boltmem.socket-group to share the socket.",
                    brokerUser,
                    caller);
            refusals.warn("Refused a worker. " + refused.detail());
            throw refused;
        }
    }
}
