package dev.boltmem.worker;

import dev.boltmem.region.CreateRequest;
import dev.boltmem.region.view.RegionView;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The messages of the Unix socket. docs/protocols.md describes them. */
final class WorkerProtocol {
    static final int VERSION = 1;

    record Hello(
            @Nullable Integer version,
            @Nullable Boolean events,
            @Nullable Boolean transfers,
            @Nullable String token,
            @Nullable String worker) {}

    record Welcome(int version, String node, String epoch, String worker) {}

    record Create(@Nullable CreateRequest region, @Nullable Boolean zeroed) {}

    /** {@code lastCreated} is the last region that the worker is known to have got from the broker with that epoch. */
    record Resume(
            Map<Long, String> holds,
            long lastHold,
            String epoch,
            @Nullable String lastCreated) {}

    record RegionRef(@Nullable String region) {}

    record Keep(@Nullable String region, @Nullable List<String> with) {}

    record HoldRef(@Nullable Long hold) {}

    record SlabRef(@Nullable String slab) {}

    record Held(long hold, RegionView region) {}

    record Mapped(String slab, long size) {}

    private WorkerProtocol() {}
}
