package dev.boltmem.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Json;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.link.Sources;
import dev.boltmem.peer.Cable;
import dev.boltmem.peer.Peer;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.region.Holds;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import dev.boltmem.wire.Splice;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes and remakes the RDMA links to one peer. Both sides offer their free ports; the side that dialled chooses. */
final class Pairing {
    /** What pairing, links and channels need of the rest of the broker. */
    record Context(String node, Ports ports, Sources sources, Holds holds, Clock clock) {}

    /** {@code troubles} says why other ports are not offered. */
    record Offers(List<Offer> ports, String troubles) {}

    /** The side channel's purpose, from the dialer's point of view. */
    record Proposal(String dialerDevice, String acceptorDevice, long acceptorGeneration, boolean reliable) {}

    private static final Logger LOG = LoggerFactory.getLogger(Pairing.class);
    private static final Op<Offers, Message.Empty> OFFERS = Op.notice("rdma.offers", Offers.class);
    private static final String STREAM_KIND = "rdma";
    private static final long PERIOD_MS = 100;
    private static final long PERIOD_WITHOUT_PORTS_MS = 1000;
    private static final int AGREEMENT_TIMEOUT_MS = 5000;
    private static final long SEARCH_AGAIN_SECONDS = 5;

    private final Peer peer;
    private final Context context;
    private final Map<String, RdmaLink> byDevice = new ConcurrentHashMap<>();
    private final SystemInterfaces interfaces;
    private final DataCables dataCables;
    private volatile @Nullable Offers theirs;
    private @Nullable Offers lastSent;
    private List<List<Offer>> lastFruitless = List.of();
    private long lastSearchNanos;

    Pairing(Peer peer, Context context) {
        this.peer = peer;
        this.context = context;
        interfaces = new SystemInterfaces(peer.peerPort());
        dataCables = new DataCables(peer, interfaces, context.clock());
    }

    void start() {
        peer.rpc().on(OFFERS, offers -> {
            theirs = offers;
            explain(offers);
        });
        peer.acceptStreams(STREAM_KIND, this::accept);
        peer.whenEnded(problem -> byDevice.values().forEach(link -> link.disconnect(problem.detail())));
        if (context.ports().all().isEmpty()) {
            peer.setWhyNoRdma(context.ports().troubles());
            offer();
        }
        if (context.ports().mayHaveAny()) {
            peer.whenReady(() -> Threads.start("pair-" + peer.node(), this::keepPairing));
        }
    }

    private void keepPairing() {
        do {
            Offers ours = offer();
            Offers other = theirs;
            if (other != null) {
                explain(other);
                if (peer.isDialer()) {
                    pair(ours.ports(), other.ports());
                    dataCables.update();
                }
            }
        } while (peer.isAlive()
                && Threads.sleep(context.ports().all().isEmpty() ? PERIOD_WITHOUT_PORTS_MS : PERIOD_MS));
    }

    private Offers offer() {
        List<Offer> free = new ArrayList<>();
        for (Port port : context.ports().all()) {
            Port.Running running = port.ready();
            RdmaLink link = byDevice.get(port.device);
            if (running != null
                    && (link == null || !link.hasChannel())
                    && (!running.status().thunderbolt() || running.channels().isEmpty())) {
                free.add(new Offer(
                        port.device,
                        running.child().generation,
                        requireNonNull(running.status().gid()),
                        running.status().thunderbolt(),
                        context.ports().settings.reliable()));
            }
        }
        Offers ours = new Offers(free, context.ports().troubles());
        if (!ours.equals(lastSent)) {
            lastSent = ours;
            peer.rpc().tell(OFFERS, ours);
        }
        return ours;
    }

    private void explain(Offers other) {
        String ours = context.ports().troubles();
        if (!ours.isEmpty() && ours.equals(other.troubles())) {
            peer.setWhyNoRdma("On " + context.node() + " and " + peer.node() + ": " + ours);
        } else if (!ours.isEmpty() || !other.troubles().isEmpty()) {
            // The reason is shown on either node, so it names the one that it is about.
            String atPeer = other.troubles().isEmpty() ? "" : " On " + peer.node() + ": " + other.troubles();
            peer.setWhyNoRdma(((ours.isEmpty() ? "" : "On " + context.node() + ": " + ours) + atPeer).strip());
        } else {
            peer.setWhyNoRdma("No RDMA port of " + context.node() + " was found to lead to one of " + peer.node()
                    + ". Check the cable, and that its two ends have addresses in a subnet of their own.");
        }
    }

    private void pair(List<Offer> ours, List<Offer> other) {
        long now = context.clock().monotonicTime();
        List<List<Offer>> situation = List.of(ours, other);
        if (situation.equals(lastFruitless) && now - lastSearchNanos < TimeUnit.SECONDS.toNanos(SEARCH_AGAIN_SECONDS)) {
            return;
        }
        List<CableFinder.Pair> pairs = CableFinder.match(ours, other, interfaces);
        lastFruitless = pairs.isEmpty() ? situation : List.of();
        lastSearchNanos = now;
        for (CableFinder.Pair pair : pairs) {
            RdmaLink link = linkFor(
                    requireNonNull(context.ports().named(pair.local().device())),
                    pair.remote().device());
            if (link.isDueForAttempt()) {
                propose(link, pair);
            }
        }
    }

    private void propose(RdmaLink link, CableFinder.Pair pair) {
        Proposal proposal = new Proposal(
                pair.local().device(),
                pair.remote().device(),
                pair.remote().generation(),
                pair.local().reliable() && pair.remote().reliable());
        // Credit on the listed address, which may be Wi-Fi, would hold the cable to a fraction of its rate.
        Cable cable = interfaces.cableOf(pair);
        if (cable != null) {
            dataCables.add(link, cable);
        }
        NativeSocket sideChannel = null;
        try {
            sideChannel = peer.open(cable, STREAM_KIND, Json.MAPPER.writeValueAsString(proposal));
            // No queue pair is made until the peer has agreed, since on Thunderbolt a wasted one costs a restart.
            sideChannel.read(1, AGREEMENT_TIMEOUT_MS);
            link.connect(Splice.inTheClear(sideChannel), proposal.reliable());
        } catch (IOException declined) {
            LOG.debug("{} did not take up {}: {}", peer.node(), proposal, declined.getMessage());
            if (sideChannel != null) {
                sideChannel.close();
            }
        }
    }

    private void accept(String detail, NativeSocket sideChannel) {
        try {
            Proposal proposal = Message.parse(detail.getBytes(UTF_8), 0, Proposal.class);
            Port port = context.ports().named(proposal.acceptorDevice());
            Port.Running running = port == null ? null : port.ready();
            if (port == null || running == null || running.child().generation != proposal.acceptorGeneration()) {
                throw new IOException("the offer is out of date");
            }
            RdmaLink link = linkFor(port, proposal.dialerDevice());
            if (link.hasChannel()
                    || (running.status().thunderbolt() && !running.channels().isEmpty())) {
                throw new IOException("the port is taken");
            }
            sideChannel.write(new byte[1], AGREEMENT_TIMEOUT_MS);
            link.connect(Splice.inTheClear(sideChannel), proposal.reliable());
        } catch (IOException | Problem declined) {
            LOG.debug("Declined a link from {}: {}", peer.node(), declined.getMessage());
            sideChannel.close();
        }
    }

    /** A cable that has been moved to another of the peer's ports replaces the link that it was. */
    private synchronized RdmaLink linkFor(Port port, String remoteDevice) {
        RdmaLink link = byDevice.get(port.device);
        if (link != null && (link.hasChannel() || link.remoteDevice.equals(remoteDevice))) {
            return link;
        }
        RdmaLink fresh = new RdmaLink(peer, port, remoteDevice, context);
        byDevice.put(port.device, fresh);
        peer.replaceLink(link, fresh);
        return fresh;
    }
}
