package dev.boltmem.peer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Who the peers are: one live session at most for each name, and why the others are down. */
public final class Peers {
    /** {@code node} is null for a listed address that has never answered. {@code reason} is why it is down, or lacks RDMA. */
    public record View(
            @Nullable String node,
            String state,
            String address,
            @Nullable String reason,
            List<Link.View> links) {}

    private static final Logger LOG = LoggerFactory.getLogger(Peers.class);

    private final NodeIdentity self;
    private final List<PeerService> services = new CopyOnWriteArrayList<>();
    private final Map<String, Peer> live = new ConcurrentHashMap<>();
    private final Map<String, View> down = new LinkedHashMap<>();
    private final Map<PeerAddress, String> unanswered = new LinkedHashMap<>();
    private boolean closed;

    public Peers(NodeIdentity self) {
        this.self = self;
    }

    public void addService(PeerService service) {
        services.add(service);
    }

    /** Whether a request's {@code node} means this node. */
    public boolean isSelf(@Nullable String node) {
        return node == null || node.equals(self.name());
    }

    public @Nullable Peer find(String node) {
        return live.get(node);
    }

    public Peer get(String node) {
        Peer peer = live.get(node);
        if (peer != null) {
            return peer;
        }
        synchronized (this) {
            View last = down.get(node);
            if (last != null) {
                throw Problem.of(
                        Code.PEER_UNAVAILABLE, "%s It is tried again by itself; see GET /peers.", last.reason());
            }
        }
        throw Problem.of(
                Code.PEER_NOT_FOUND,
                "Node %s has no peer named %s. Its peers that are up: %s. See GET /peers and boltmem.peers.",
                self.name(),
                Text.quote(node),
                live.isEmpty() ? "none" : String.join(", ", new TreeSet<>(live.keySet())));
    }

    public synchronized List<View> list() {
        Map<String, View> named = new TreeMap<>(down);
        live.forEach((node, peer) -> named.put(
                node,
                new View(
                        node,
                        "up",
                        peer.address(),
                        hasRdma(peer) ? null : peer.whyNoRdma(),
                        peer.links().stream().map(Link::view).toList())));
        List<View> all = new ArrayList<>(named.values());
        unanswered.forEach((address, reason) -> all.add(new View(null, "down", address.toString(), reason, List.of())));
        return all;
    }

    private static boolean hasRdma(Peer peer) {
        return peer.links().stream().anyMatch(link -> link.transport() == Transport.RDMA);
    }

    synchronized void setUnanswered(PeerAddress address, @Nullable String reason) {
        if (reason == null) {
            unanswered.remove(address);
        } else {
            unanswered.put(address, reason);
        }
    }

    /** Why a broker may not become a peer now; null if it may. */
    synchronized @Nullable String objection(Hello hello) {
        Peer existing = live.get(hello.node());
        if (closed) {
            return "node " + self.name() + " is shutting down";
        }
        if (existing != null && !existing.epoch().equals(hello.epoch())) {
            return "node " + self.name() + " already has a peer named " + hello.node() + ", at " + existing.address()
                    + ". Unless that one has just restarted, give each node its own boltmem.node";
        }
        return existing == null && live.size() >= Limits.PEERS ? "the limit is " + Limits.PEERS + " peers" : null;
    }

    /** Returns false if the name has a session, or this node is closing. The callback runs before any service can send. */
    synchronized boolean addIfAbsent(Peer peer, Runnable onChosen) {
        if (closed || live.containsKey(peer.node())) {
            return false;
        }
        onChosen.run();
        peer.whenEnded(problem -> remove(peer, problem));
        services.forEach(service -> service.attach(peer));
        live.put(peer.node(), peer);
        down.remove(peer.node());
        LOG.info("Peer {} is up, at {}", peer.node(), peer.address());
        return true;
    }

    /** Installs a session that the other node has chosen, so any earlier one is dead at that end. */
    synchronized boolean replace(Peer peer) {
        Peer stale = live.remove(peer.node());
        if (stale != null) {
            stale.rpc().close("it opened a new session");
        }
        return addIfAbsent(peer, () -> {});
    }

    private synchronized void remove(Peer peer, Problem why) {
        if (!live.remove(peer.node(), peer)) {
            return;
        }
        List<Link.View> links = peer.links().stream()
                .map(Link::view)
                .map(link -> new Link.View(
                        link.transport(), "down", why.detail(), null, link.device(), link.remoteDevice(), null, null))
                .toList();
        down.put(peer.node(), new View(peer.node(), "down", peer.address(), why.detail(), links));
        if (down.size() > Limits.PEERS) {
            down.remove(down.keySet().iterator().next());
        }
        if (!closed) {
            LOG.warn("{}", why.detail());
        }
    }

    void close() {
        synchronized (this) {
            closed = true;
        }
        live.values().forEach(peer -> peer.rpc().close("this node is shutting down"));
    }
}
