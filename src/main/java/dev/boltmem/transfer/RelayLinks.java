package dev.boltmem.transfer;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.mesh.Topology;
import dev.boltmem.peer.Link;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Transport;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps each peer's relay links in step with the topology. */
final class RelayLinks implements PeerService {
    private final String self;
    private final Topology topology;
    private final Relay relay;
    private final Set<Peer> peers = ConcurrentHashMap.newKeySet();

    RelayLinks(NodeIdentity self, Topology topology, Relay relay) {
        this.self = self.name();
        this.topology = topology;
        this.relay = relay;
    }

    @Override
    public void attach(Peer peer) {
        peers.add(peer);
        peer.whenEnded(problem -> peers.remove(peer));
        refresh(peer);
    }

    void refreshAll() {
        peers.forEach(this::refresh);
    }

    /** A neighbour always has TCP of its own. It gets an RDMA relay too, for when it has no cable or that one fails. */
    private void refresh(Peer peer) {
        boolean changed = false;
        synchronized (peer) {
            for (Transport transport :
                    peer.isDirect() ? List.of(Transport.RDMA) : List.of(Transport.RDMA, Transport.TCP)) {
                List<String> relays = topology.graph().relays(self, peer.node(), transport);
                Link old = peer.links().stream()
                        .filter(link ->
                                link.transport() == transport && !link.relays().isEmpty())
                        .findFirst()
                        .orElse(null);
                if (!relays.equals(old == null ? List.of() : old.relays())) {
                    peer.replaceLink(
                            old, relays.isEmpty() ? null : new RelayLink(relay, transport, relays, peer.node()));
                    changed = true;
                }
            }
        }
        if (changed) {
            peer.linksChanged();
        }
    }
}
