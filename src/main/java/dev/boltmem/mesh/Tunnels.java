package dev.boltmem.mesh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Json;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerPort;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Splice;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives two nodes that are not neighbours a session, by splicing streams through the nodes between them. It carries
 * their control messages only; bytes are relayed batch by batch, over the best links.
 */
public final class Tunnels implements PeerService, AutoCloseable {
    /** {@code hops} is the whole way, from the node that opened the tunnel to its far end. */
    record Way(List<String> hops) {}

    private static final Logger LOG = LoggerFactory.getLogger(Tunnels.class);
    private static final String STREAM_KIND = "tunnel";
    private static final long PERIOD_MS = 200;
    private static final int MAX_SPLICES = 1024;

    /** Longer than a session's own limit on silence, which ends a tunnel first. */
    private static final int SILENCE_TIMEOUT_MS = 15_000;

    /** Rounds that a node must lack a session, so that a direct one that is being dialled comes first. */
    private static final int ROUNDS_BEFORE_TUNNEL = 4;

    private final String self;
    private final Peers peers;
    private final Topology topology;
    private final PeerPort port;
    private final Semaphore splices = new Semaphore(MAX_SPLICES);
    private final Set<String> opening = ConcurrentHashMap.newKeySet();
    private final Map<String, Integer> roundsWithoutSession = new HashMap<>();
    private final Timers.Scheduled rounds;

    public Tunnels(NodeIdentity self, Peers peers, Topology topology, PeerPort port) {
        this.self = self.name();
        this.peers = peers;
        this.topology = topology;
        this.port = port;
        rounds = topology.timers.every(PERIOD_MS, this::openMissing);
    }

    @Override
    public void attach(Peer peer) {
        peer.acceptStreams(STREAM_KIND, (detail, stream) -> {
            if (splices.tryAcquire()) {
                Threads.start("tunnel", () -> serve(detail, stream));
            } else {
                stream.close();
            }
        });
    }

    /** Of each pair, the node whose name sorts first opens the tunnel. */
    private void openMissing() {
        Graph graph = topology.graph();
        List<String> missing = graph.reachableFrom(self).stream()
                .filter(node -> self.compareTo(node) < 0 && peers.find(node) == null)
                .toList();
        roundsWithoutSession.keySet().retainAll(missing);
        for (String node : missing) {
            List<String> relays = graph.relays(self, node, Transport.TCP, Set.of());
            if (roundsWithoutSession.merge(node, 1, Integer::sum) >= ROUNDS_BEFORE_TUNNEL
                    && !relays.isEmpty()
                    && opening.add(node)) {
                roundsWithoutSession.remove(node);
                Threads.start("tunnel", () -> open(node, relays));
            }
        }
    }

    private void open(String node, List<String> relays) {
        Way way = new Way(Stream.of(List.of(self), relays, List.of(node))
                .flatMap(List::stream)
                .toList());
        try {
            port.dialThrough(streamTo(relays.get(0), Json.MAPPER.writeValueAsString(way)), relays);
        } catch (IOException | Problem failure) {
            LOG.debug("No tunnel to {} through {}: {}", node, relays, failure.getMessage());
        } finally {
            opening.remove(node);
        }
    }

    private NativeSocket streamTo(String neighbour, String way) throws IOException {
        return peers.neighbour(neighbour).open(STREAM_KIND, way);
    }

    private void serve(String way, NativeSocket stream) {
        try {
            List<String> hops = Message.parse(way.getBytes(UTF_8), 0, Way.class).hops();
            int place = hops.indexOf(self);
            if (place < 1 || new HashSet<>(hops).size() < hops.size()) {
                throw new ProtocolException("the way " + hops + " does not pass here once");
            }
            if (place == hops.size() - 1) {
                List<String> relays = new ArrayList<>(hops.subList(1, place));
                Collections.reverse(relays);
                port.acceptThrough(stream, relays);
            } else {
                Splice.run("tunnel", stream, streamTo(hops.get(place + 1), way), SILENCE_TIMEOUT_MS);
            }
        } catch (IOException | Problem failure) {
            LOG.debug("Cannot carry a tunnel: {}", failure.getMessage());
            stream.close();
        } finally {
            splices.release();
        }
    }

    @Override
    public void close() {
        rounds.cancel();
    }
}
