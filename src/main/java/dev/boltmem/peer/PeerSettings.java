package dev.boltmem.peer;

import java.net.InetSocketAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How this node meets its peers.
 *
 * @param secrets the cluster's secret, and then the previous one while it is being changed
 * @param discoveryHints addresses to try beside multicast; null if discovery is off
 */
public record PeerSettings(
        InetSocketAddress address,
        List<String> secrets,
        List<PeerAddress> peers,
        Encryption encryption,
        @Nullable List<PeerAddress> discoveryHints) {
    @Override
    public String toString() {
        return "peering at " + address;
    }
}
