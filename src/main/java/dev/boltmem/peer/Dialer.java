package dev.boltmem.peer;

import dev.boltmem.common.RateLimitedLog;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.Os;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a session with every broker that one entry of {@code boltmem.peers} resolves to. */
final class Dialer implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(Dialer.class);
    private static final long RETRY_MS = 500;

    private final PeerAddress target;
    private final PeerPort port;
    private final Peers peers;
    private final Map<InetAddress, String> nodeAt = new HashMap<>();
    private final RateLimitedLog failures;
    private @Nullable String lastFailure;

    Dialer(PeerAddress target, PeerPort port, Peers peers, Clock clock) {
        failures = new RateLimitedLog(LOG::warn, clock);
        this.target = target;
        this.port = port;
        this.peers = peers;
        peers.setUnanswered(target, "It has not been dialled yet.");
    }

    @Override
    public void run() {
        do {
            report(dialAll());
        } while (Threads.sleep(RETRY_MS));
    }

    /** Resolves the name each time, as its addresses change when peers come and go. Returns the first failure. */
    private @Nullable String dialAll() {
        List<InetAddress> addresses;
        try {
            addresses = List.of(InetAddress.getAllByName(target.host()));
        } catch (UnknownHostException unknown) {
            return "its name does not resolve";
        }
        nodeAt.keySet().retainAll(addresses);
        String failure = null;
        for (InetAddress address : addresses) {
            try {
                if (!isConnected(address)) {
                    nodeAt.put(address, port.dial(new InetSocketAddress(address, target.port())));
                }
            } catch (IOException refused) {
                failure = failure == null ? Text.causeOf(refused) + hint(refused) : failure;
            }
        }
        return addresses.stream().anyMatch(this::isConnected) ? null : failure;
    }

    private boolean isConnected(InetAddress address) {
        String node = nodeAt.get(address);
        Peer peer = node == null ? null : peers.find(node);
        return peer != null ? peer.isDirect() : node != null && peers.isSelf(node);
    }

    private static String hint(IOException failure) {
        if (failure instanceof NativeException call && call.is("ECONNREFUSED")) {
            return ". Is its broker running, with boltmem.cluster-secret set?";
        }
        if (failure instanceof NativeException call && call.is("EHOSTUNREACH") && Os.isMac()) {
            return ". If it answers ping, Local Network privacy is blocking this broker; run `boltmem doctor`";
        }
        return failure instanceof SocketTimeoutException ? ". Is that its peer port, and not its REST port?" : "";
    }

    private void report(@Nullable String failure) {
        if (failure != null
                && !failure.equals(lastFailure)
                && !Thread.currentThread().isInterrupted()) {
            failures.warn("Cannot reach peer " + target + ": " + failure);
        }
        lastFailure = failure;
        peers.setUnanswered(target, failure != null && nodeAt.isEmpty() ? "Cannot reach it: " + failure : null);
    }
}
