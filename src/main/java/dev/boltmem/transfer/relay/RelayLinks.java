package dev.boltmem.transfer.relay;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.mesh.Topology;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps each peer's relay links in step with the topology. */
public final class RelayLinks implements PeerService {
    private final String self;
    private final Topology topology;
    private final Relay relay;
    private final Set<Peer> peers = ConcurrentHashMap.newKeySet();

    public RelayLinks(NodeIdentity self, Topology topology, Relay relay) {
        this.self = self.name();
        this.topology = topology;
        this.relay = relay;
    }

    @Override
    public void attach(Peer peer) {
        peers.add(peer);
        peer.whenEnded(problem -> peers.remove(peer));
        refresh(peer, Set.of());
    }

    public void refreshAll() {
        peers.forEach(peer -> refresh(peer, Set.of()));
    }

    /**
     * A neighbour always has TCP of its own. It gets an RDMA relay too, for when it has no cable or that one fails.
     * A way around the avoided nodes is taken if there is one, and kept until the topology changes.
     */
    private void refresh(Peer peer, Set<String> avoided) {
        boolean changed = false;
        synchronized (peer) {
            for (Transport transport :
                    peer.isDirect() ? List.of(Transport.RDMA) : List.of(Transport.RDMA, Transport.TCP)) {
                List<String> relays = topology.graph().relays(self, peer.node(), transport, avoided);
                if (relays.isEmpty() && !avoided.isEmpty()) {
                    continue;
                }
                Link old = peer.links().stream()
                        .filter(link ->
                                link.transport() == transport && !link.relays().isEmpty())
                        .findFirst()
                        .orElse(null);
                if (!relays.equals(old == null ? List.of() : old.relays())) {
                    peer.replaceLink(
                            old,
                            relays.isEmpty()
                                    ? null
                                    : new RelayLink(
                                            relay,
                                            transport,
                                            relays,
                                            peer.node(),
                                            () -> refresh(peer, Set.copyOf(relays))));
                    changed = true;
                }
            }
        }
        if (changed) {
            peer.linksChanged();
        }
    }
}
