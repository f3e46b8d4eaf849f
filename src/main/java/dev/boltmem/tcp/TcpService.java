package dev.boltmem.tcp;

import dev.boltmem.concurrent.Timers;
import dev.boltmem.link.Sources;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;

/** Gives every neighbour a TCP link. */
public final class TcpService implements PeerService {
    public static final int MAX_STREAMS = 16;

    private final int streams;
    private final boolean sendfile;
    private final Sources sources;
    private final Timers timers;

    /** The number of streams in each direction, which the dialling side decides. */
    public TcpService(int streams, boolean sendfile, Sources sources, Timers timers) {
        this.streams = streams;
        this.sendfile = sendfile;
        this.sources = sources;
        this.timers = timers;
    }

    @Override
    public void attach(Peer peer) {
        if (!peer.isDirect()) {
            return;
        }
        TcpLink link = new TcpLink(peer, timers);
        Streams connections = new Streams(peer, link, socket -> new BatchSender(socket, sources, sendfile));
        peer.replaceLink(null, link);
        peer.whenEnded(problem -> {
            connections.close();
            link.failQueued();
        });
        if (peer.isDialer()) {
            peer.onDataCableChanged(connections::close);
            peer.whenReady(() -> connections.keepDialling(streams));
        } else {
            peer.acceptStreams(Streams.KIND, connections::accept);
        }
    }
}
