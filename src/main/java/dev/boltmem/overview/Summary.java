package dev.boltmem.overview;

import dev.boltmem.broadcast.Broadcast;
import dev.boltmem.cache.CacheView;
import dev.boltmem.peer.Peers;
import dev.boltmem.rdma.Port;
import dev.boltmem.region.Holds;
import dev.boltmem.restart.Restarts;
import dev.boltmem.transfer.Activity;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What one node says of itself. It goes between releases, so a new field must be nullable. */
@Schema(name = "NodeSummary")
record Summary(
        String version,
        String system,
        Instant startedAt,
        Instant time,
        boolean acceptsPeers,
        long capacityBytes,
        long usedBytes,
        long drainingBytes,
        int regions,
        @Nullable String socketProblem,
        Restarts.@Nullable View restart,
        List<Peers.View> peers,
        List<Port.View> ports,
        @Nullable String gpu,
        Map<String, String> unavailable,
        List<ModelUse> modelUses,
        CacheView cache,
        Activity transfers,
        List<Broadcast.View> broadcasts) {

    /** A process that has a model open, with its oldest hold on one of the model's parts. */
    record ModelUse(String model, Holds.View hold) {}
}
