package dev.boltmem.transfer.receive;

import dev.boltmem.concurrent.Futures;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.region.Region;
import dev.boltmem.transfer.protocol.TransferProtocol;
import dev.boltmem.transfer.source.SourceWatches;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Fails a destination whose source, or the source's node, goes before the destination is sealed. */
public final class Follows implements PeerService {
    private record Pair(String destinationId, String sourceId) {}

    private record Remote(Peer peer, CompletableFuture<String> gone) {}

    private final SourceWatches localWatches;
    private final DestinationCleanup cleanup;
    private final Set<Pair> followed = ConcurrentHashMap.newKeySet();
    private final Map<Long, Remote> remote = new ConcurrentHashMap<>();
    private final AtomicLong lastFollow = new AtomicLong();

    public Follows(SourceWatches localWatches, DestinationCleanup cleanup) {
        this.localWatches = localWatches;
        this.cleanup = cleanup;
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc().on(TransferProtocol.GONE, notice -> {
            Remote watch = remote.get(notice.follow());
            if (watch != null && watch.peer().equals(peer)) {
                watch.gone().complete(notice.reason());
            }
        });
        peer.whenEnded(problem -> remote.values().stream()
                .filter(watch -> watch.peer().equals(peer))
                .forEach(watch -> watch.gone().complete(problem.detail())));
    }

    /** With the signal of the transfer that made it, the destination is also removed, as nobody is left who would. */
    void follow(Region destination, @Nullable Long makersSignal, @Nullable Peer sourcePeer, String sourceId) {
        Pair pair = new Pair(destination.id(), sourceId);
        if (!followed.add(pair)) {
            return;
        }
        CompletableFuture<String> gone =
                sourcePeer == null ? localWatches.watch(sourceId) : watchOn(sourcePeer, sourceId);
        Runnable stopIfSettled = () -> {
            if (isSettled(destination)) {
                gone.complete("");
            }
        };
        Runnable unwatchDestination = destination.watch(stopIfSettled);
        Runnable writesOver = destination.expectWrites();
        stopIfSettled.run();
        Futures.onEnd(gone, () -> {
            unwatchDestination.run();
            followed.remove(pair);
            if (!isSettled(destination)) {
                destination.failUnlessSealed("Its source went before it was sealed. " + gone.join());
                if (makersSignal != null) {
                    cleanup.remove(
                            destination,
                            makersSignal,
                            () -> !destination.status().sealed());
                }
            }
            writesOver.run();
        });
    }

    private static boolean isSettled(Region destination) {
        return destination.status().sealed() || destination.status().gone() != null;
    }

    private CompletableFuture<String> watchOn(Peer peer, String sourceId) {
        long follow = lastFollow.incrementAndGet();
        CompletableFuture<String> gone = new CompletableFuture<>();
        remote.put(follow, new Remote(peer, gone));
        peer.rpc().tell(TransferProtocol.WATCH, new TransferProtocol.Watch(follow, sourceId));
        Futures.onEnd(gone, () -> {
            remote.remove(follow);
            peer.rpc().tell(TransferProtocol.UNWATCH, new TransferProtocol.Unwatch(follow));
        });
        if (!peer.isAlive()) {
            gone.complete("Peer " + peer.node() + " is gone.");
        }
        return gone;
    }
}
