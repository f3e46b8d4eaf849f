package dev.boltmem.rdma;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.link.Sources;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.region.Holds;
import io.micrometer.core.instrument.Clock;

/** Gives every neighbour the RDMA links that the two nodes' ports allow. */
public final class RdmaService implements PeerService {
    private final Pairing.Context context;

    public RdmaService(NodeIdentity self, Ports ports, Sources sources, Holds holds, Clock clock) {
        context = new Pairing.Context(self.name(), ports, sources, holds, clock);
    }

    @Override
    public void attach(Peer peer) {
        if (peer.isDirect()) {
            new Pairing(peer, context).start();
        } else {
            peer.setWhyNoRdma(
                    "No chain of RDMA links joins " + context.node() + " and " + peer.node() + ". See GET /topology.");
        }
    }
}
