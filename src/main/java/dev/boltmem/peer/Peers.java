package dev.boltmem.peer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Who the peers are: one live session at most for each name, and why the others are down. */
public final class Peers {
    /** {@code node} is null for a listed address that has never answered. {@code reason} is why it is down, or lacks RDMA. */
    @Schema(name = "Peer")
    public record View(
            @Nullable String node,
            @Schema(allowableValues = {"up", "down"}) String state,
            String address,
            @Nullable String reason,
            boolean encrypted,
            List<Link.View> links) {}

    private static final Logger LOG = LoggerFactory.getLogger(Peers.class);

    private static final long SESSION_WAIT_MS = 5000;

    private final NodeIdentity self;
    private final Timers timers;
    /** Held while services attach to a new session. Lookups and lists never wait for it. */
    private final Object admitting = new Object();

    private final Map<String, CompletableFuture<Void>> awaited = new ConcurrentHashMap<>();
    private final List<PeerService> services = new CopyOnWriteArrayList<>();
    private final Map<String, Peer> live = new ConcurrentHashMap<>();
    private final Map<String, View> down = new LinkedHashMap<>();
    private final Map<PeerAddress, String> unanswered = new LinkedHashMap<>();
    private volatile Predicate<String> isInCluster = node -> false;
    private volatile boolean closed;

    public Peers(NodeIdentity self, Timers timers) {
        this.timers = timers;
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

    /** Neighbours and nodes behind them alike. */
    public List<Peer> with(Feature feature) {
        return live.values().stream().filter(peer -> peer.has(feature)).toList();
    }

    /** Says which nodes are known to be reachable, and so are about to have a session if they have none. */
    public void expect(Predicate<String> reachable) {
        isInCluster = reachable;
    }

    /** Like {@link #get}, but gives a session that is being set up a moment. */
    public CompletableFuture<Peer> reach(String node) {
        if (live.containsKey(node) || !isInCluster.test(node)) {
            return Futures.attempt(() -> CompletableFuture.completedFuture(get(node)));
        }
        CompletableFuture<Void> session = awaited.computeIfAbsent(node, first -> new CompletableFuture<>());
        CompletableFuture<Void> waited =
                live.containsKey(node) ? CompletableFuture.completedFuture(null) : session.copy();
        timers.deadline(waited, SESSION_WAIT_MS, () -> {
            awaited.remove(node, session);
            session.complete(null);
        });
        return waited.thenApply(over -> get(node));
    }

    public Peer neighbour(String node) {
        Peer peer = live.get(node);
        if (peer == null || !peer.isDirect()) {
            throw Problem.of(Code.PEER_UNAVAILABLE, "Node %s is no longer a neighbour of %s.", node, self.name());
        }
        return peer;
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
        if (isInCluster.test(node)) {
            throw Problem.of(
                    Code.PEER_UNAVAILABLE, "Node %s has no session with %s yet. Try again.", self.name(), node);
        }
        throw Problem.of(
                Code.PEER_NOT_FOUND,
                "Node %s has no peer named %s. Its peers that are up: %s. See GET /peers and boltmem.peers.",
                self.name(),
                Text.quote(node),
                live.isEmpty() ? "none" : String.join(", ", new TreeSet<>(live.keySet())));
    }

    /** The neighbours: nodes that are reached through others are left out. */
    public synchronized List<View> list() {
        Map<String, View> named = new TreeMap<>(down);
        live.values().stream().filter(Peer::isDirect).forEach(peer -> named.put(peer.node(), viewOf(peer)));
        List<View> all = new ArrayList<>(named.values());
        unanswered.forEach(
                (address, reason) -> all.add(new View(null, "down", address.toString(), reason, false, List.of())));
        return all;
    }

    private static View viewOf(Peer peer) {
        List<Link.View> links = peer.ownLinks().stream().map(Link::view).toList();
        boolean hasRdma = links.stream().anyMatch(link -> link.transport() == Transport.RDMA);
        return new View(
                peer.node(), "up", peer.address(), hasRdma ? null : peer.whyNoRdma(), peer.isEncrypted(), links);
    }

    synchronized void setUnanswered(PeerAddress address, @Nullable String reason) {
        if (reason == null) {
            unanswered.remove(address);
        } else {
            unanswered.put(address, reason);
        }
    }

    /** Returns whether the node was listed as down. */
    synchronized boolean forget(String node) {
        return down.remove(node) != null;
    }

    List<Peer> all() {
        return List.copyOf(live.values());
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

    /**
     * Returns false if the name has a session that is as good, or this node is closing. The callback runs before any
     * service can send.
     */
    boolean addIfBest(Peer peer, Runnable onChosen) {
        return add(peer, existing -> peer.isDirect() && !existing.isDirect(), onChosen);
    }

    /** Installs a session that the other node has chosen, so any earlier one is dead at that end. */
    boolean replace(Peer peer) {
        return add(peer, existing -> true, () -> {});
    }

    private boolean add(Peer peer, Predicate<Peer> replaces, Runnable onChosen) {
        synchronized (admitting) {
            Peer stale = live.get(peer.node());
            if (closed || (stale != null && !replaces.test(stale))) {
                return false;
            }
            if (stale != null) {
                stale.rpc().close("it has a new session");
                remove(stale, Problem.of(Code.PEER_UNAVAILABLE, "Peer %s has a new session.", peer.node()));
            }
            onChosen.run();
            peer.whenEnded(problem -> remove(peer, problem));
            services.forEach(service -> service.attach(peer));
            put(peer);
        }
        LOG.info("Peer {} is up: {}", peer.node(), peer.address());
        peer.whenReady(() -> {
            CompletableFuture<Void> session = awaited.remove(peer.node());
            if (session != null) {
                session.complete(null);
            }
        });
        return true;
    }

    private synchronized void put(Peer peer) {
        live.put(peer.node(), peer);
        if (peer.isDirect()) {
            down.remove(peer.node());
        }
    }

    private synchronized void remove(Peer peer, Problem why) {
        if (!live.remove(peer.node(), peer) || !peer.isDirect()) {
            return;
        }
        List<Link.View> links = peer.ownLinks().stream()
                .map(Link::view)
                .map(link -> new Link.View(
                        link.transport(),
                        "down",
                        why.detail(),
                        null,
                        link.device(),
                        link.remoteDevice(),
                        null,
                        null,
                        link.encrypted()))
                .toList();
        down.put(peer.node(), new View(peer.node(), "down", peer.address(), why.detail(), peer.isEncrypted(), links));
        if (down.size() > Limits.PEERS) {
            down.remove(down.keySet().iterator().next());
        }
        if (!closed) {
            LOG.warn("{}", why.detail());
        }
    }

    void close() {
        synchronized (admitting) {
            closed = true;
        }
        live.values().forEach(peer -> peer.rpc().close("this node is shutting down"));
    }
}
