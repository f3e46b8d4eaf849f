package dev.boltmem.mesh;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Timers;
import dev.boltmem.peer.Link;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.peer.Transport;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** Tells every node this one's links, by flooding, and keeps the graph of all that it has been told. */
public final class Topology implements PeerService {
    private static final Op<Graph.Advert, Message.Empty> ADVERT = Op.notice("mesh.advert", Graph.Advert.class);
    private static final long CHECK_PERIOD_MS = 100;

    /** Beyond any node's reach, and leaves room to overtake it without overflow. */
    private static final long HIGHEST_SEQUENCE = 1L << 53;

    private final String self;
    private final Peers peers;
    private final Set<Peer> neighbours = ConcurrentHashMap.newKeySet();
    private final Map<String, Graph.Advert> adverts = new HashMap<>();
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private final Timers timers;
    private volatile Graph graph = new Graph(Map.of());
    private Graph.Advert own;
    private long highestSequenceSeen;

    public Topology(NodeIdentity self, Peers peers, Timers timers) {
        this.self = self.name();
        this.peers = peers;
        this.timers = timers;
        own = new Graph.Advert(this.self, 0, List.of());
        timers.every(CHECK_PERIOD_MS, this::advertiseChanges);
    }

    public Graph graph() {
        return graph;
    }

    /** Listeners run on the timers' thread. */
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
        Limits.checkBetween("sequence", advert.sequence(), 0, HIGHEST_SEQUENCE);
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
        timers.after(0, () -> listeners.forEach(Runnable::run));
    }
}
