package dev.boltmem.transfer.schedule;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.transfer.protocol.Fallback;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Chooses the links that one transfer may use, and remembers which have let it down. */
public final class Route {
    /** TCP batches that may fail in a row. Above the number of streams, since each may have died while idle. */
    private static final int MAX_TCP_FAILURES = 20;

    private static final int MAX_CHECKSUM_FAILURES = 3;

    private final @Nullable Peer peer;
    private final @Nullable Transport only;
    private final Set<Link> failedRdmaLinks = new HashSet<>();
    private final boolean mayRelay;
    private Transport transport;
    private List<String> relays = List.of();
    private @Nullable Fallback fallback;
    private @Nullable Problem lastRdmaFailure;
    private int tcpFailures;
    private int checksumFailures;

    /** The peer is the source's node, or null for this one. */
    public Route(@Nullable Peer peer, @Nullable Transport only) {
        this(peer, only, true);
    }

    /** One hop of a relay. */
    public static Route oneHop(Peer neighbour, Transport transport) {
        return new Route(neighbour, transport, false);
    }

    private Route(@Nullable Peer peer, @Nullable Transport only, boolean mayRelay) {
        this.mayRelay = mayRelay;
        this.peer = peer;
        this.only = only;
        transport = peer == null ? Transport.LOCAL : Objects.requireNonNullElse(only, Transport.RDMA);
    }

    @Nullable
    public Peer source() {
        return peer;
    }

    /** The nodes that the latest batch passed through, in order from this one. */
    public List<String> relays() {
        return relays;
    }

    void used(Link link) {
        relays = link.relays();
    }

    public Transport transport() {
        return transport;
    }

    @Nullable
    public Fallback fallback() {
        return fallback;
    }

    /** A relay is used only when no link of the peer's own can be. */
    boolean allows(Link link) {
        return isUsable(link)
                && (link.relays().isEmpty()
                        || (mayRelay && peer != null && peer.ownLinks().stream().noneMatch(this::isUsable)));
    }

    private boolean isUsable(Link link) {
        return link.transport() == transport && link.isUp() && !failedRdmaLinks.contains(link);
    }

    /** Falls back to TCP, for good, once no RDMA link is left. Throws if the transfer may not. */
    public void update() {
        if (peer == null || transport != Transport.RDMA || peer.links().stream().anyMatch(this::allows)) {
            return;
        }
        Fallback why = whyNoRdma(peer);
        if (only == Transport.RDMA) {
            throw Problem.of(
                    lastRdmaFailure == null ? Code.LINK_FAILED : lastRdmaFailure.code(),
                    "RDMA from %s cannot be used. %s With \"transport\": \"auto\" the transfer would use TCP.",
                    peer.node(),
                    why.reason());
        }
        transport = Transport.TCP;
        fallback = why;
    }

    private Fallback whyNoRdma(Peer from) {
        if (lastRdmaFailure != null) {
            return new Fallback(Fallback.LINK_FAILED, lastRdmaFailure.detail());
        }
        String reasons = from.ownLinks().stream()
                .filter(link -> link.transport() == Transport.RDMA)
                .map(Link::view)
                .map(link -> "The link on " + link.device() + " is " + link.state() + ": " + link.reason())
                .collect(Collectors.joining(" "));
        return reasons.isEmpty()
                ? new Fallback(Fallback.NO_LINK, from.whyNoRdma())
                : new Fallback(Fallback.LINK_DOWN, reasons);
    }

    void batchSucceeded() {
        tcpFailures = 0;
    }

    /** Returns false if the transfer cannot go on. */
    boolean survives(Link link, Problem failure) {
        boolean relayIsGone =
                failure.code() == Code.PEER_UNAVAILABLE && !link.relays().isEmpty();
        if (failure.code() != Code.LINK_FAILED && failure.code() != Code.CHECKSUM_MISMATCH && !relayIsGone) {
            return false;
        }
        if (link.transport() == Transport.RDMA) {
            failedRdmaLinks.add(link);
            lastRdmaFailure = lastRdmaFailure == null ? failure : lastRdmaFailure;
            return true;
        }
        return failure.code() == Code.CHECKSUM_MISMATCH
                ? ++checksumFailures <= MAX_CHECKSUM_FAILURES
                : ++tcpFailures <= MAX_TCP_FAILURES;
    }
}
