package dev.boltmem.transfer;

import dev.boltmem.common.Code;
import dev.boltmem.common.HangUp;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.mesh.Topology;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.Region;
import dev.boltmem.region.RegionDirectory;
import dev.boltmem.region.Regions;
import io.micrometer.core.instrument.Clock;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Starts broadcasts, and keeps the recent ones. */
public final class Broadcasts implements AutoCloseable {
    /** The body of {@code POST /broadcasts}. Without {@code nodes}, it goes to every other node. */
    record Request(
            @Nullable String region,
            @Nullable List<String> nodes,
            @Nullable String transport,
            @Nullable Long timeoutMs) {}

    /** A region with this label goes along with, and before, the region that the label names. */
    static final String PART_OF = "boltmem.part-of";

    private static final int MOST_RUNNING = 16;
    private static final int MOST_KEPT = 256;

    private final NodeIdentity self;
    private final Regions regions;
    private final Peers peers;
    private final Topology topology;
    private final Transfers transfers;
    private final RegionDirectory.ByNode directories;
    private final Clock clock;
    private final Map<String, Broadcast> byId = new LinkedHashMap<>();
    private long lastSequence;

    public Broadcasts(
            NodeIdentity self,
            Regions regions,
            Peers peers,
            Topology topology,
            Transfers transfers,
            RegionDirectory.ByNode directories,
            Clock clock) {
        this.self = self;
        this.regions = regions;
        this.peers = peers;
        this.topology = topology;
        this.transfers = transfers;
        this.directories = directories;
        this.clock = clock;
    }

    Broadcast start(Request request) {
        Delivery.Job job = new Delivery.Job(
                withParts(regions.get(Problem.required("region", request.region()))),
                new Replica(self.name()),
                TransferRequest.onlyTransport(request.transport()),
                TransferRequest.timeoutOf(request.timeoutMs()),
                transfers,
                directories);
        Set<String> members = members(request.nodes());
        Broadcast broadcast = admit(job, SpanningTree.parents(topology.graph(), self.name(), members));
        broadcast.start();
        return broadcast;
    }

    /** The named region goes last, so that a node that has it has all of its parts. */
    private List<Region> withParts(Region whole) {
        Predicate<Region> isPart = region -> !region.equals(whole)
                && whole.ref().equals(region.description().labels().get(PART_OF));
        List<Region> all =
                new ArrayList<>(regions.list(isPart, null, Limits.REGIONS).regions());
        all.add(whole);
        for (Region region : all) {
            region.checkUsable();
            if (region.name() == null) {
                throw Problem.invalid("Region %s has no name, by which other nodes could know it.", region.id());
            }
            if (!region.status().sealed()) {
                throw Problem.of(
                        Code.CONDITION_NOT_MET,
                        "Region %s is not sealed, so it could change on the way. Seal it first.",
                        region.ref());
            }
        }
        return all;
    }

    private Set<String> members(@Nullable List<String> named) {
        Set<String> members = new TreeSet<>();
        if (named == null) {
            members.addAll(topology.graph().reachableFrom(self.name()));
            // The graph may not show a neighbour that has just come up, and leaves out one that is down.
            peers.list().stream().map(Peers.View::node).filter(Objects::nonNull).forEach(members::add);
        } else {
            named.stream()
                    .map(node -> Problem.required("nodes[]", node))
                    .filter(node -> !peers.isSelf(node))
                    .forEach(node -> members.add(peers.reach(node).node()));
        }
        members.remove(self.name());
        if (members.isEmpty()) {
            throw Problem.of(
                    Code.PEER_NOT_FOUND, "There is no other node to send to. See GET /peers and boltmem.peers.");
        }
        return members;
    }

    private synchronized Broadcast admit(Delivery.Job job, Map<String, String> parents) {
        List<Broadcast> ended =
                byId.values().stream().filter(each -> each.ended().isDone()).toList();
        Limits.check("Running broadcasts", byId.size() - ended.size() + 1L, MOST_RUNNING);
        if (ended.size() >= MOST_KEPT) {
            byId.remove(ended.get(0).id);
        }
        Broadcast broadcast = new Broadcast(self.id('b', ++lastSequence), job, parents, clock);
        byId.put(broadcast.id, broadcast);
        return broadcast;
    }

    synchronized Broadcast get(String id) {
        Broadcast broadcast = byId.get(id);
        if (broadcast == null) {
            throw Problem.of(Code.TRANSFER_NOT_FOUND, "Node %s has no broadcast %s.", self.name(), Text.quote(id));
        }
        return broadcast;
    }

    /** Completes when the broadcast ends or the time is up. */
    CompletableFuture<Broadcast.View> await(Broadcast broadcast, long waitMs, HangUp hangUp) {
        return transfers
                .awaitAtMost(() -> hangUp.ending(broadcast.ended().copy()), waitMs)
                .thenApply(over -> broadcast.view());
    }

    @Override
    public synchronized void close() {
        byId.values().forEach(Broadcast::cancel);
    }
}
