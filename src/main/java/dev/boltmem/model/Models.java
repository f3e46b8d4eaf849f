package dev.boltmem.model;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.boltmem.common.Code;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.mesh.Topology;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.view.RegionDirectory;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The models of any node. A {@code ref} is a model's name or its hub id, and a null node is this one. */
public final class Models implements PeerService {
    record Unanswered(String node, String reason) {}

    @Schema(name = "ModelList")
    record Listing(List<Model> models, List<Unanswered> unanswered) {}

    record Listed(List<Model> models) {}

    private static final Op<Message.Empty, Listed> LIST = new Op<>("model.list", Message.Empty.class, Listed.class);
    private static final Op<LocalModels.Need, LocalModels.Room> ROOM =
            new Op<>("model.room", LocalModels.Need.class, LocalModels.Room.class);
    private static final long ANSWER_TIMEOUT_MS = 10_000;

    private final NodeIdentity self;
    private final LocalModels local;
    private final Peers peers;
    private final Topology topology;
    private final RegionDirectory.ByNode directories;

    public Models(
            NodeIdentity self, LocalModels local, Peers peers, Topology topology, RegionDirectory.ByNode directories) {
        this.self = self;
        this.local = local;
        this.peers = peers;
        this.topology = topology;
        this.directories = directories;
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc().serve(LIST, all -> new Listed(local.list()));
        peer.rpc().serve(ROOM, local::room);
    }

    /** Asks every node at once. This node's models come first. */
    CompletableFuture<Listing> everywhere(@Nullable String ref) {
        Stream<CompletableFuture<Listing>> answers = topology.otherNodes().stream()
                .map(node -> Futures.attempt(() -> on(node, ref))
                        .thenApply(models -> new Listing(models, List.of()))
                        .exceptionally(failure -> new Listing(
                                List.of(),
                                List.of(new Unanswered(
                                        node, Problem.from(failure).detail())))));
        return answers.reduce(
                on(null, ref).thenApply(models -> new Listing(models, List.of())),
                (earlier, next) -> earlier.thenCombine(next, Models::joined));
    }

    private static Listing joined(Listing first, Listing second) {
        return new Listing(
                Stream.concat(first.models().stream(), second.models().stream()).toList(),
                Stream.concat(first.unanswered().stream(), second.unanswered().stream())
                        .toList());
    }

    /** With a {@code ref}, only that model and its prepared copies. */
    CompletableFuture<List<Model>> on(@Nullable String node, @Nullable String ref) {
        CompletableFuture<List<Model>> all =
                node == null || peers.isSelf(node) ? completedFuture(local.list()) : askPeer(node, ref);
        return ref == null ? all : all.thenApply(models -> ModelNames.select(models, ref));
    }

    private CompletableFuture<List<Model>> askPeer(String node, @Nullable String ref) {
        return peers.reach(node)
                .thenCompose(peer -> peer.rpc().call(LIST, Message.EMPTY, ANSWER_TIMEOUT_MS))
                .thenApply(Listed::models)
                .exceptionallyCompose(failure -> {
                    Problem problem = Problem.from(failure);
                    if (problem.code() != Code.INVALID_REQUEST) {
                        throw problem;
                    }
                    if (ref == null) {
                        throw Problem.invalid("Node %s runs a release that lists a model only by its name.", node);
                    }
                    return ModelLookups.find(directories.of(node), ModelNames.usualName(ref));
                });
    }

    /** Fails unless the node has all of it. */
    public CompletableFuture<Model> whole(@Nullable String node, String ref) {
        return on(node, ref).thenApply(models -> {
            Model model = models.stream()
                    .filter(each -> each.preparedFrom() == null || each.name().equals(ref))
                    .findAny()
                    .orElseThrow(() -> notFound(node, ref, models));
            if (!model.state().equals(Model.WHOLE)) {
                throw Problem.of(
                        Code.CONDITION_NOT_MET,
                        "Model %s is not whole on node %s: it is %s. Wait for it, or load it again.",
                        model.name(),
                        model.node(),
                        model.state());
            }
            return model;
        });
    }

    private Problem notFound(@Nullable String node, String ref, List<Model> prepared) {
        return Problem.of(
                Code.REGION_NOT_FOUND,
                "Node %s has no model %s%s. See `boltmem models`.",
                Objects.requireNonNullElse(node, self.name()),
                Text.quote(ref),
                prepared.isEmpty()
                        ? ", nor any part of one"
                        : ", but only " + prepared.get(0).name() + ", which an engine prepared from it");
    }

    /** Deletes a model, or what is left of one, and its prepared copies. Each manifest goes before its parts. */
    public CompletableFuture<Void> unload(@Nullable String node, String ref) {
        return on(node, ref).thenCompose(models -> {
            if (models.isEmpty()) {
                throw notFound(node, ref, models);
            }
            RegionDirectory directory = directories.of(node);
            List<CompletableFuture<?>> deletes = new ArrayList<>();
            for (Model model : models) {
                for (int i = model.regions().size() - 1; i >= 0; i--) {
                    String id = model.regions().get(i).id();
                    deletes.add(
                            Futures.recover(Futures.attempt(() -> directory.delete(id)), Code.REGION_NOT_FOUND, null));
                }
            }
            return CompletableFuture.allOf(deletes.toArray(CompletableFuture<?>[]::new));
        });
    }

    /** A peer of the first release cannot say, and is given the benefit of the doubt. */
    public CompletableFuture<LocalModels.Room> room(@Nullable String node, LocalModels.Need need) {
        return node == null || peers.isSelf(node)
                ? completedFuture(local.room(need))
                : Futures.recover(
                        peers.reach(node).thenCompose(peer -> peer.rpc().call(ROOM, need, ANSWER_TIMEOUT_MS)),
                        Code.INVALID_REQUEST,
                        new LocalModels.Room(true, null));
    }
}
