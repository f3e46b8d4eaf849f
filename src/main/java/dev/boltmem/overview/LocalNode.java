package dev.boltmem.overview;

import dev.boltmem.broadcast.Broadcasts;
import dev.boltmem.cache.PrefixCache;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.gpu.MetalRegistrar;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Registrar;
import dev.boltmem.peer.Peers;
import dev.boltmem.rdma.Port;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Manifests;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.view.SlabMaps;
import dev.boltmem.restart.Restarts;
import dev.boltmem.transfer.Transfers;
import dev.boltmem.worker.WorkerServer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads this node's parts. That takes time in proportion to its holds and cache entries, but no answer grows with them. */
public record LocalNode(
        NodeIdentity self,
        String version,
        Instant startedAt,
        boolean acceptsPeers,
        Allocator allocator,
        List<Registrar> registrars,
        Regions regions,
        Holds holds,
        WorkerServer workers,
        Peers peers,
        Transfers transfers,
        Broadcasts broadcasts,
        PrefixCache cache,
        @Nullable Restarts restarts) {
    private static final int MAX_LIST_LENGTH = 1000;

    Summary summary() {
        List<Port.View> ports = new ArrayList<>();
        String gpu = null;
        Map<String, String> unavailable = new LinkedHashMap<>();
        for (Registrar registrar : registrars) {
            Object devices = registrar.devices();
            if (devices instanceof List<?> verbs) {
                verbs.forEach(port -> ports.add((Port.View) port));
            } else if (devices instanceof MetalRegistrar.Report metal) {
                gpu = metal.device();
            }
            String reason = registrar.unavailable();
            if (reason != null) {
                unavailable.put(registrar.kind(), reason);
            }
        }
        Allocator.Usage usage = allocator.usage();
        return new Summary(
                version,
                System.getProperty("os.name"),
                startedAt.truncatedTo(ChronoUnit.MILLIS),
                Instant.now().truncatedTo(ChronoUnit.MILLIS),
                acceptsPeers,
                usage.capacityBytes(),
                usage.usedBytes(),
                holds.drainingBytes(),
                regions.count(),
                workers.socketProblem(),
                restarts == null ? null : restarts.view(),
                peers.list(),
                ports,
                gpu,
                unavailable,
                modelUses(),
                cache.view(self.name()),
                transfers.activity(),
                broadcasts.latest());
    }

    private List<Summary.ModelUse> modelUses() {
        record Key(String model, long pid) {}
        Map<Key, Summary.ModelUse> uses = new LinkedHashMap<>();
        for (Holds.View hold : holds.list(Long.MAX_VALUE)) {
            Region region = regions.find(hold.region());
            String model = region == null ? null : Manifests.wholeOf(region);
            if (model != null && hold.pid() != null && uses.size() < MAX_LIST_LENGTH) {
                uses.putIfAbsent(new Key(model, hold.pid()), new Summary.ModelUse(model, hold));
            }
        }
        return List.copyOf(uses.values());
    }

    /** Holds on deleted regions come first, since no list of regions shows those. */
    Memory memory() {
        List<SlabMaps.View> slabs = SlabMaps.of(allocator.slabs(), regions, holds);
        List<Holds.View> all = holds.list(Long.MAX_VALUE);
        return new Memory(
                slabs.size(),
                slabs.stream().limit(MAX_LIST_LENGTH).toList(),
                all.size(),
                all.stream()
                        .sorted(Comparator.comparing(hold -> !hold.deleted()))
                        .limit(MAX_LIST_LENGTH)
                        .toList());
    }
}
