package dev.boltmem.broadcast;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.mesh.Topology;
import dev.boltmem.model.Model.Member;
import dev.boltmem.model.ModelNames;
import dev.boltmem.model.Models;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.Manifests;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.view.RegionDirectory;
import dev.boltmem.transfer.Transfers;
import dev.boltmem.transfer.protocol.TransferRequest;
import dev.boltmem.web.HangUp;
import io.micrometer.core.instrument.Clock;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Starts broadcasts, and keeps the recent ones. */
public final class Broadcasts implements AutoCloseable {
    /** The body of {@code POST /broadcasts}. It goes to every other node, to {@code nodes}, or {@code from} one to this. */
    @Schema(name = "StartBroadcast", requiredProperties = "region")
    record Request(
            @Nullable String region,
            @Nullable List<String> nodes,
            @Nullable String from,
            @Nullable Boolean replace,

            @Schema(allowableValues = {"auto", "rdma", "tcp"}) @Nullable
            String transport,

            @Schema(minimum = "1", maximum = "3600000") @Nullable
            Long timeoutMs) {}

    private static final int MAX_RUNNING = 16;
    private static final int MAX_KEPT = 256;

    private final NodeIdentity self;
    private final Regions regions;
    private final Peers peers;
    private final Topology topology;
    private final Transfers transfers;
    private final RegionDirectory.ByNode directories;
    private final Models models;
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
            Models models,
            Clock clock) {
        this.self = self;
        this.regions = regions;
        this.peers = peers;
        this.topology = topology;
        this.transfers = transfers;
        this.directories = directories;
        this.models = models;
        this.clock = clock;
    }

    CompletableFuture<Broadcast> start(Request request) {
        String ref = Problem.required("region", request.region());
        String from = request.from();
        if (from != null && !peers.isSelf(from)) {
            if (request.nodes() != null) {
                throw Problem.invalid("With \"from\" the model comes to this node, so leave \"nodes\" out.");
            }
            return models.whole(from, ref)
                    .thenApply(
                            model -> start(job(request, model.regions(), () -> {}, from), Map.of(self.name(), from)));
        }
        String name =
                ModelNames.isHubId(ref) ? Futures.join(models.whole(null, ref)).name() : ref;
        List<Region> all = withParts(regions.get(name));
        List<Member> listed = all.stream()
                .map(region -> new Member(region.ref(), region.id(), region.size()))
                .toList();
        Delivery.Job job = job(request, listed, () -> all.forEach(Region::checkUsable), self.name());
        Set<String> members = members(request.nodes());
        Stream<String> named = request.nodes() == null ? Stream.empty() : members.stream();
        return CompletableFuture.allOf(named.map(peers::reach).toArray(CompletableFuture<?>[]::new))
                .thenApply(reached -> start(job, SpanningTree.parents(topology.graph(), self.name(), members)));
    }

    private Delivery.Job job(Request request, List<Member> listed, Runnable checkSource, String root) {
        return new Delivery.Job(
                listed,
                checkSource,
                new Replica(root),
                Objects.requireNonNullElse(request.replace(), false),
                TransferRequest.onlyTransport(request.transport()),
                TransferRequest.timeoutOf(request.timeoutMs()),
                transfers,
                directories,
                models);
    }

    private Broadcast start(Delivery.Job job, Map<String, String> parents) {
        Broadcast broadcast = admit(job, parents);
        broadcast.start();
        return broadcast;
    }

    private List<Region> withParts(Region whole) {
        Predicate<Region> isPart =
                region -> !region.equals(whole) && whole.ref().equals(Manifests.wholeOf(region));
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
        Set<String> members = named == null ? topology.otherNodes() : new TreeSet<>();
        if (named != null) {
            named.forEach(node -> members.add(Problem.required("nodes[]", node)));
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
        Limits.check("Running broadcasts", byId.size() - ended.size() + 1L, MAX_RUNNING);
        if (ended.size() >= MAX_KEPT) {
            byId.remove(ended.get(0).id);
        }
        Broadcast broadcast = new Broadcast(self.id('b', ++lastSequence), job, parents, clock);
        byId.put(broadcast.id, broadcast);
        return broadcast;
    }

    /** The newest few in each state, which takes in all that are running. */
    public synchronized List<Broadcast.View> latest() {
        return byId.values().stream()
                .map(Broadcast::view)
                .collect(Collectors.groupingBy(Broadcast.View::state))
                .values()
                .stream()
                .flatMap(inState -> inState.stream().skip(Math.max(0, inState.size() - MAX_RUNNING)))
                .toList();
    }

    synchronized Broadcast get(String id) {
        Broadcast broadcast = byId.get(id);
        if (broadcast == null) {
            throw Problem.of(Code.TRANSFER_NOT_FOUND, "Node %s has no broadcast %s.", self.name(), Text.quote(id));
        }
        return broadcast;
    }

    /** Completes once no more of its bytes can land on any node. */
    CompletableFuture<Broadcast.View> cancel(String id) {
        Broadcast broadcast = get(id);
        broadcast.cancel();
        CompletableFuture<Void> settled = broadcast
                .ended()
                .thenCompose(ended -> CompletableFuture.allOf(broadcast
                        .unsettled()
                        .map(transfers.cancellations::cancel)
                        .toArray(CompletableFuture<?>[]::new)));
        return transfers.cancellations.withinDeadline(id, settled).thenApply(over -> broadcast.view());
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
