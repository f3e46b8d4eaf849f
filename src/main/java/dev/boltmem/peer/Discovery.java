package dev.boltmem.peer;

import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.RateLimitedLog;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Dials the brokers that announce themselves, that a neighbour knows, or that the join code names. Each of those only
 * suggests an address, and the handshake decides.
 */
public final class Discovery implements PeerService, AutoCloseable {
    /** Each neighbour's address, by its epoch. */
    record Neighbours(Map<String, String> addresses) {}

    private static final Logger LOG = LoggerFactory.getLogger(Discovery.class);
    private static final Op<Neighbours, Message.Empty> NEIGHBOURS = Op.notice("peer.neighbours", Neighbours.class);
    /** Stands for the epoch of whichever broker is at the join code's addresses. */
    private static final String HINTS = "hints";

    private static final long PERIOD_MS = 1000;
    /** A broker announces itself on all of its networks at once, so this is long enough to hear them all. */
    private static final long GATHER_MS = 100;

    private static final int KNOCK_TIMEOUT_MS = 500;
    private static final int MAX_ADDRESSES = 16;
    private static final long FORGET_REFUSAL_MS = 10_000;

    private final NodeIdentity self;
    private final Peers peers;
    private final PeerPort port;
    private final PeerSettings settings;
    /** The addresses of each broker that a thread is about to dial, by its epoch. */
    private final Map<String, Set<PeerAddress>> suggested = new ConcurrentHashMap<>();

    private final Map<PeerAddress, String> nodeAt = new ConcurrentHashMap<>();
    private final Map<PeerAddress, Long> refusedAtNanos = new ConcurrentHashMap<>();
    private final RateLimitedLog refusals = new RateLimitedLog(LOG::warn, Clock.SYSTEM);
    private @Nullable Announcements announcements;
    private @Nullable Thread thread;

    public Discovery(NodeIdentity self, Peers peers, PeerPort port, PeerSettings settings) {
        this.self = self;
        this.peers = peers;
        this.port = port;
        this.settings = settings;
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc()
                .on(
                        NEIGHBOURS,
                        told -> told.addresses()
                                .forEach((epoch, address) ->
                                        suggestBroker(epoch, PeerAddress.parse("addresses", address))));
    }

    public void start(List<PeerAddress> hints) throws IOException {
        Announcements started = new Announcements(
                settings,
                self.epoch(),
                port.port(),
                (epoch, at) ->
                        suggestBroker(epoch, new PeerAddress(at.getAddress().getHostAddress(), at.getPort())));
        announcements = started;
        thread = Threads.start("discovery", () -> {
            do {
                runRound(started, hints);
            } while (Threads.sleep(PERIOD_MS));
        });
    }

    private void runRound(Announcements started, List<PeerAddress> hints) {
        try {
            started.send();
        } catch (IOException failure) {
            refusals.warn("Discovery cannot list the network interfaces: " + failure.getMessage());
        }
        List<Peer> neighbours = peers.all().stream().filter(Peer::isDirect).toList();
        // One of them is enough, since it tells of the rest.
        if (hints.stream().noneMatch(this::isConnected)) {
            hints.stream().filter(hint -> !self.name().equals(nodeAt.get(hint))).forEach(hint -> suggest(HINTS, hint));
        }
        Map<String, String> addresses = new HashMap<>();
        neighbours.forEach(peer -> addresses.put(peer.epoch(), peer.address()));
        peers.with(Feature.MEMBERSHIP).forEach(peer -> peer.rpc().tell(NEIGHBOURS, new Neighbours(addresses)));
        refusedAtNanos.forEach((address, nanos) -> {
            if (System.nanoTime() - nanos > FORGET_REFUSAL_MS * 1_000_000 && refusedAtNanos.remove(address, nanos)) {
                peers.setUnanswered(address, null);
            }
        });
    }

    private boolean isConnected(PeerAddress hint) {
        String node = nodeAt.get(hint);
        return node != null && peers.find(node) != null;
    }

    private void suggestBroker(String epoch, PeerAddress address) {
        if (!epoch.equals(self.epoch())
                && peers.all().stream()
                        .noneMatch(peer -> peer.isDirect() && peer.epoch().equals(epoch))) {
            suggest(epoch, address);
        }
    }

    private void suggest(String broker, PeerAddress address) {
        Set<PeerAddress> fresh = ConcurrentHashMap.newKeySet();
        Set<PeerAddress> known =
                suggested.size() < Limits.PEERS ? suggested.computeIfAbsent(broker, first -> fresh) : null;
        if (known != null && known.size() < MAX_ADDRESSES && known.add(address) && known == fresh) {
            Threads.start("dial", () -> {
                try {
                    Threads.sleep(GATHER_MS);
                    dialNearest(broker, List.copyOf(fresh));
                } finally {
                    suggested.remove(broker);
                }
            });
        }
    }

    /** The shortest round trip tells a cable from Wi-Fi. An address that does not answer is no fault of anyone's. */
    private void dialNearest(String broker, List<PeerAddress> addresses) {
        PeerAddress nearest = null;
        long shortest = Long.MAX_VALUE;
        for (PeerAddress address : addresses) {
            long nanos = roundTripNanos(address);
            if (nanos < shortest) {
                nearest = address;
                shortest = nanos;
            }
        }
        if (nearest == null) {
            return;
        }
        try {
            String node = port.dial(new InetSocketAddress(nearest.host(), nearest.port()));
            if (broker.equals(HINTS)) {
                nodeAt.put(nearest, node);
            }
            refusedAtNanos.remove(nearest);
            peers.setUnanswered(nearest, null);
        } catch (NativeException wentAway) {
            LOG.debug("{} went away: {}", nearest, wentAway.getMessage());
        } catch (IOException refused) {
            String reason = "Cannot join it: " + Text.causeOf(refused);
            refusals.warn("Found a broker at " + nearest + ". " + reason);
            refusedAtNanos.put(nearest, System.nanoTime());
            peers.setUnanswered(nearest, reason);
        }
    }

    private static long roundTripNanos(PeerAddress address) {
        InetSocketAddress resolved = new InetSocketAddress(address.host(), address.port());
        long shortest = Long.MAX_VALUE;
        // The first knock also waits for ARP.
        for (int knocks = 0; knocks < 3 && !resolved.isUnresolved(); knocks++) {
            long start = System.nanoTime();
            try (NativeSocket unused = NativeSocket.connect(resolved, KNOCK_TIMEOUT_MS)) {
                shortest = Math.min(shortest, System.nanoTime() - start);
            } catch (IOException silent) {
                break;
            }
        }
        return shortest;
    }

    @Override
    public void close() throws IOException {
        if (thread != null) {
            thread.interrupt();
        }
        if (announcements != null) {
            announcements.close();
        }
    }
}
