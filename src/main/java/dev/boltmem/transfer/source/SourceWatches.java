package dev.boltmem.transfer.source;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.transfer.protocol.TransferProtocol;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Tells a follower when a region of this node fails or goes. */
public final class SourceWatches implements PeerService {
    private final Regions regions;

    public SourceWatches(Regions regions) {
        this.regions = regions;
    }

    @Override
    public void attach(Peer peer) {
        Map<Long, CompletableFuture<String>> watches = new ConcurrentHashMap<>();
        peer.rpc().on(TransferProtocol.WATCH, request -> {
            CompletableFuture<String> gone = watches.size() < Limits.REGIONS
                    ? watch(request.region())
                    : CompletableFuture.completedFuture("Too many regions of its node are followed.");
            stop(watches.put(request.follow(), gone));
            Futures.onEnd(gone, () -> {
                if (watches.remove(request.follow(), gone)) {
                    peer.rpc().tell(TransferProtocol.GONE, new TransferProtocol.Gone(request.follow(), gone.join()));
                }
            });
        });
        peer.rpc().on(TransferProtocol.UNWATCH, request -> stop(watches.remove(request.follow())));
        peer.whenEnded(ended -> watches.keySet().forEach(follow -> stop(watches.remove(follow))));
    }

    private static void stop(@Nullable CompletableFuture<String> watch) {
        if (watch != null) {
            watch.complete("");
        }
    }

    /** Completes with the reason. Completing it oneself ends the watch. */
    public CompletableFuture<String> watch(String regionId) {
        CompletableFuture<String> gone = new CompletableFuture<>();
        Region region = regions.find(regionId);
        if (region == null) {
            gone.complete("Region " + regionId + " is gone.");
            return gone;
        }
        Runnable check = () -> {
            try {
                region.checkUsable();
            } catch (Problem ended) {
                gone.complete(ended.detail());
            }
        };
        Futures.onEnd(gone, region.watch(check));
        check.run();
        return gone;
    }
}
