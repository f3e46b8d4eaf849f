package dev.boltmem.peer;

import dev.boltmem.common.Futures;
import dev.boltmem.common.Limits;
import dev.boltmem.region.RegionDirectory;
import dev.boltmem.region.RegionView;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import dev.boltmem.wire.Rpc;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Asks peers about their regions, and answers them about ours. */
public final class PeerDirectories implements RegionDirectory.ByNode, PeerService {
    record Ref(String region) {}

    private static final Op<RegionDirectory.Lookup, RegionView> GET =
            new Op<>("region.get", RegionDirectory.Lookup.class, RegionView.class);
    private static final Op<Ref, Message.Empty> DELETE = Op.notice("region.delete", Ref.class);
    private static final long ANSWER_TIMEOUT_MS = 20_000;

    private final Peers peers;
    private final RegionDirectory local;

    public PeerDirectories(Peers peers, RegionDirectory local) {
        this.peers = peers;
        this.local = local;
    }

    @Override
    public void attach(Peer peer) {
        Set<CompletableFuture<RegionView>> waiting =
                Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));
        peer.rpc().serveLater(GET, lookup -> listedUntilDone(local.get(lookup), waiting));
        peer.whenEnded(gone -> new ArrayList<>(waiting).forEach(answer -> answer.completeExceptionally(gone)));
        peer.rpc().serveLater(DELETE, ref -> local.delete(ref.region()).thenApply(deleted -> Message.EMPTY));
    }

    @SuppressWarnings("CollectionUndefinedEquality") // The set compares by identity.
    private static <T> CompletableFuture<T> listedUntilDone(
            CompletableFuture<T> answer, Set<CompletableFuture<T>> list) {
        list.add(answer);
        Futures.onEnd(answer, () -> list.remove(answer));
        return answer;
    }

    @Override
    public RegionDirectory of(@Nullable String node) {
        return node == null || peers.isSelf(node)
                ? local
                : new Remote(peers.reach(node).rpc());
    }

    private record Remote(Rpc rpc) implements RegionDirectory {
        @Override
        public CompletableFuture<RegionView> get(Lookup lookup) {
            long waitMs = Objects.requireNonNullElse(lookup.waitMs(), 0L);
            return rpc.call(GET, lookup, Limits.checkBetween("waitMs", waitMs, 0, Limits.WAIT_MS) + ANSWER_TIMEOUT_MS);
        }

        @Override
        public CompletableFuture<Void> delete(String ref) {
            return rpc.call(DELETE, new Ref(ref), ANSWER_TIMEOUT_MS).thenAccept(deleted -> {});
        }
    }
}
