package dev.boltmem.overview;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.SharedResult;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.mesh.Topology;
import dev.boltmem.peer.Feature;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Asks every node for its summary at once, and answers the same question from peers. */
public final class Overview implements PeerService, AutoCloseable {
    /** A node has a summary if it is {@code up}, and a reason if not. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @Schema(name = "OverviewNode")
    record Node(
            String node,

            @Schema(allowableValues = {"up", "older", "silent", "down"})
            String state,

            @Nullable String reason,
            @Nullable Summary summary) {}

    @Schema(name = "Overview")
    record Cluster(List<Node> nodes) {}

    private static final Op<Message.Empty, Summary> SUMMARY =
            new Op<>("overview.summary", Message.Empty.class, Summary.class);
    private static final Op<Message.Empty, Memory> MEMORY =
            new Op<>("overview.memory", Message.Empty.class, Memory.class);

    /** Short, since one frozen node holds up the answer about all the others for this long. */
    private static final long ANSWER_TIMEOUT_MS = 2000;

    /** Handlers must not keep a session's reader, so the reading is done here. The queue has a place for each result. */
    private final ExecutorService thread = Threads.pool("overview", 1, 2);

    private final String self;
    private final Peers peers;
    private final Topology topology;
    private final SharedResult<Summary> summary;
    private final SharedResult<Memory> memory;

    public Overview(LocalNode local, Topology topology) {
        this.self = local.self().name();
        this.peers = local.peers();
        this.topology = topology;
        summary = new SharedResult<>(thread, local::summary);
        memory = new SharedResult<>(thread, local::memory);
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc().serveLater(SUMMARY, asked -> summary.get());
        peer.rpc().serveLater(MEMORY, asked -> memory.get());
    }

    /** This node comes first, and then the others by name. */
    CompletableFuture<Cluster> gather() {
        List<CompletableFuture<Node>> answers = Stream.concat(
                        Stream.of(summary.get().thenApply(own -> new Node(self, "up", null, own))),
                        topology.otherNodes().stream().map(this::ask))
                .toList();
        return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .thenApply(all -> new Cluster(
                        answers.stream().map(CompletableFuture::join).toList()));
    }

    private CompletableFuture<Node> ask(String node) {
        return Futures.attempt(() -> {
                    Peer peer = peers.get(node);
                    return peer.has(Feature.OVERVIEW)
                            ? peer.rpc()
                                    .call(SUMMARY, Message.EMPTY, ANSWER_TIMEOUT_MS)
                                    .thenApply(theirs -> new Node(node, "up", null, theirs))
                            : completedFuture(
                                    new Node(node, "older", tooOld(node).detail(), null));
                })
                .exceptionally(failure -> new Node(
                        node,
                        isReachable(node) ? "silent" : "down",
                        Problem.from(failure).detail(),
                        null));
    }

    /** A node that has just come into reach has no session yet, and is not down. */
    private boolean isReachable(String node) {
        return peers.find(node) != null || topology.reachable().contains(node);
    }

    CompletableFuture<Memory> memoryOf(@Nullable String node) {
        if (node == null || peers.isSelf(node)) {
            return memory.get();
        }
        Peer peer = peers.get(node);
        if (!peer.has(Feature.OVERVIEW)) {
            throw tooOld(node);
        }
        return peer.rpc().call(MEMORY, Message.EMPTY, ANSWER_TIMEOUT_MS);
    }

    private static Problem tooOld(String node) {
        return Problem.of(
                Code.REQUIREMENT_NOT_MET,
                "Node %s runs an earlier release, which describes itself only on its own status page.",
                node);
    }

    @Override
    public void close() {
        thread.shutdown();
    }
}
