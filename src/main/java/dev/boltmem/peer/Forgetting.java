package dev.boltmem.peer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.wire.Op;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/** Clears a node that is gone for good from the list of every node that can be reached. */
public final class Forgetting implements PeerService {
    record Request(String node) {}

    record Reply(boolean knew) {}

    /** The nodes that had it listed, and those that could not say. */
    @Schema(name = "PeerForgotten")
    record Forgotten(List<String> nodes, List<String> unanswered) {}

    private static final Op<Request, Reply> FORGET = new Op<>("peer.forget", Request.class, Reply.class);
    private static final long TIMEOUT_MS = 10_000;

    private final String self;
    private final Peers peers;

    public Forgetting(String self, Peers peers) {
        this.self = self;
        this.peers = peers;
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc().serve(FORGET, request -> new Reply(peers.forget(request.node())));
    }

    CompletableFuture<Forgotten> forget(String node) {
        if (peers.isSelf(node) || peers.find(node) != null) {
            throw Problem.of(
                    Code.CONDITION_NOT_MET, "Node %s is up. Stop its broker first, or it would come back.", node);
        }
        Map<String, CompletableFuture<Reply>> replies = new TreeMap<>();
        replies.put(self, CompletableFuture.completedFuture(new Reply(peers.forget(node))));
        // A node of the first release answers that it knows no such call.
        peers.all().forEach(peer -> replies.put(peer.node(), peer.rpc().call(FORGET, new Request(node), TIMEOUT_MS)));
        return CompletableFuture.allOf(replies.values().toArray(CompletableFuture<?>[]::new))
                .handle((all, someFailed) -> summary(node, replies));
    }

    private static Forgotten summary(String node, Map<String, CompletableFuture<Reply>> replies) {
        Forgotten forgotten = new Forgotten(new ArrayList<>(), new ArrayList<>());
        replies.forEach((asked, reply) -> {
            if (reply.isCompletedExceptionally()) {
                forgotten.unanswered().add(asked);
            } else if (reply.join().knew()) {
                forgotten.nodes().add(asked);
            }
        });
        if (forgotten.nodes().isEmpty() && forgotten.unanswered().isEmpty()) {
            throw Problem.of(Code.PEER_NOT_FOUND, "No node has a peer named %s. See GET /peers.", Text.quote(node));
        }
        return forgotten;
    }
}
