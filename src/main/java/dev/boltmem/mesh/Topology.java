package dev.boltmem.mesh;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** Tells every node this one's links, by flooding, and keeps the graph of all that it has been told. */
public final class Topology implements PeerService, AutoCloseable {
    private static final Op<Graph.Advert, Message.Empty> ADVERT = Op.notice("mesh.advert", Graph.Advert.class);
    private static final long CHECK_PERIOD_MS = 100;

    /** Beyond any node's reach, and leaves room to overtake it without overflow. */
    private static final long MAX_SEQUENCE = 1L << 53;

    private final String self;
    private final Peers peers;
    private final Set<Peer> neighbours = ConcurrentHashMap.newKeySet();
    private final Map<String, Graph.Advert> adverts = new HashMap<>();
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    /** Searches of the graph grow with the cluster, so they get a thread that no deadline depends on. */
    final Timers timers = new Timers("mesh");

    private volatile Graph graph = new Graph(Map.of());
    private Graph.Advert own;
    private long highestSequenceSeen;
    private @Nullable Graph announced;

    public Topology(NodeIdentity self, Peers peers) {
        this.self = self.name();
        this.peers = peers;
        own = new Graph.Advert(this.self, 0, List.of());
        timers.every(CHECK_PERIOD_MS, this::advertiseChanges);
    }

    public Graph graph() {
        return graph;
    }

    /** The nodes that have a way to this one, itself included. */
    public Set<String> reachable() {
        return graph.reachableFrom(self);
    }

    /** Every other node that is known, in the order of their names. Some may be down. */
    public Set<String> otherNodes() {
        Set<String> nodes = new TreeSet<>(reachable());
        // The graph may not show a neighbour that has just come up, and leaves out one that is down.
        peers.list().stream().map(Peers.View::node).filter(Objects::nonNull).forEach(nodes::add);
        nodes.remove(self);
        return nodes;
    }

    /** Listeners run on the mesh's thread. */
    public void onChange(Runnable listener) {
        listeners.add(listener);
    }

    @Override
    public synchronized void attach(Peer peer) {
        if (peer.isDirect()) {
            neighbours.add(peer);
            peer.whenEnded(problem -> neighbours.remove(peer));
            peer.rpc().on(ADVERT, this::accept);
            adverts.values().forEach(advert -> peer.rpc().tell(ADVERT, advert));
        }
    }

    private void advertiseChanges() {
        List<Graph.Edge> edges = new ArrayList<>();
        for (Peers.View peer : peers.list()) {
            for (Link.View link : peer.links()) {
                // A session is as good as its TCP link: streams that are being dialled again do not break a route.
                String state = link.transport() == Transport.TCP ? peer.state() : link.state();
                edges.add(new Graph.Edge(
                        requireNonNull(peer.node()),
                        link.transport(),
                        state.equals("up"),
                        link.device(),
                        link.remoteDevice()));
            }
        }
        synchronized (this) {
            if (!edges.equals(own.edges()) || highestSequenceSeen > own.sequence()) {
                own = new Graph.Advert(self, Math.max(own.sequence(), highestSequenceSeen) + 1, edges);
                store(own);
            }
        }
    }

    private synchronized void accept(Graph.Advert advert) {
        Limits.checkBetween("sequence", advert.sequence(), 0, MAX_SEQUENCE);
        Graph.Advert known = adverts.get(advert.node());
        if (advert.node().equals(self)) {
            // From before a restart. Ours must overtake it.
            if (advert.sequence() >= own.sequence() && !advert.equals(own)) {
                highestSequenceSeen = Math.max(highestSequenceSeen, advert.sequence() + 1);
            }
        } else if (known == null || advert.sequence() > known.sequence()) {
            store(advert);
        }
    }

    private void store(Graph.Advert advert) {
        if (adverts.size() >= 2 * Limits.PEERS) {
            adverts.keySet().retainAll(graph.reachableFrom(self));
        }
        adverts.put(advert.node(), advert);
        graph = new Graph(adverts);
        neighbours.forEach(peer -> peer.rpc().tell(ADVERT, advert));
        timers.after(0, this::announce);
    }

    /** Once for all the adverts that have come since the last time. */
    private void announce() {
        Graph latest = graph;
        if (!latest.equals(announced)) {
            announced = latest;
            listeners.forEach(Runnable::run);
        }
    }

    @Override
    public void close() {
        timers.close();
    }
}
