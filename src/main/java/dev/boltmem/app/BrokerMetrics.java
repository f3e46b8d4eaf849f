package dev.boltmem.app;

import dev.boltmem.concurrent.Timers;
import dev.boltmem.link.Link;
import dev.boltmem.memory.Allocator;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Regions;
import dev.boltmem.restart.Restarts;
import dev.boltmem.worker.WorkerServer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;

/** The gauges that read the broker's state. Counters live where their events happen. */
final class BrokerMetrics {
    private static final long LINK_REFRESH_MS = 250;

    private BrokerMetrics() {}

    static void register(MeterRegistry meters, Restarts restarts) {
        gauge(
                meters,
                "restart.keeper.up",
                "1 while a keeper has the regions",
                () -> restarts.view().keeperPid() == null ? 0 : 1);
        gauge(
                meters,
                "restart.awaited",
                "Processes from before the restart that have not let go or come back",
                () -> restarts.view().awaitedPids().size());
    }

    static void register(
            MeterRegistry meters,
            Timers timers,
            Allocator allocator,
            Holds holds,
            Regions regions,
            WorkerServer workers,
            Peers peers) {
        Supplier<Allocator.Usage> usage = allocator::usage;
        Map<String, Supplier<Number>> states = Map.of(
                "live",
                () -> Math.max(0, usage.get().usedBytes() - holds.drainingBytes()),
                "draining",
                holds::drainingBytes,
                "free",
                () -> usage.get().freeInSlabsBytes(),
                "cache",
                allocator::lentBytes,
                "unmapped",
                () -> usage.get().unmappedBytes() - allocator.lentBytes());
        states.forEach((state, bytes) -> Gauge.builder("boltmem.memory", bytes)
                .description("The capacity by state: in regions, in deleted regions that are held, free in slabs, lent"
                        + " to the prefix cache, unmapped")
                .baseUnit("bytes")
                .tag("state", state)
                .register(meters));
        gauge(
                meters,
                "memory.capacity.bytes",
                "The most shared memory",
                () -> usage.get().capacityBytes());
        gauge(
                meters,
                "memory.largest.free.bytes",
                "The largest region that fits",
                () -> usage.get().largestFreeBytes());
        gauge(meters, "slabs", "Slabs that are mapped", () -> usage.get().slabs());
        gauge(meters, "regions", "Live regions", regions::count);
        gauge(meters, "holds", "Open holds", holds::count);
        gauge(meters, "workers", "Workers on the Unix socket", workers::workerCount);

        MultiGauge links = MultiGauge.builder("boltmem.link.up")
                .description("1 if a link to a peer is up, else 0")
                .register(meters);
        AtomicReference<Map<Tags, Integer>> shown = new AtomicReference<>(Map.of());
        timers.every(LINK_REFRESH_MS, () -> {
            Map<Tags, Integer> current = linkStates(peers);
            if (!current.equals(shown.getAndSet(current))) {
                List<MultiGauge.Row<?>> rows = new ArrayList<>();
                current.forEach((tags, up) -> rows.add(MultiGauge.Row.of(tags, up)));
                links.register(rows, true);
            }
        });
    }

    private static void gauge(MeterRegistry meters, String name, String description, Supplier<Number> value) {
        Gauge.builder("boltmem." + name, value).description(description).register(meters);
    }

    private static Map<Tags, Integer> linkStates(Peers peers) {
        Map<Tags, Integer> states = new HashMap<>();
        for (Peers.View peer : peers.list()) {
            String name = Objects.requireNonNullElse(peer.node(), peer.address());
            states.put(Tags.of("peer", name, "transport", "tcp", "device", "none"), 0);
            for (Link.View link : peer.links()) {
                String device = Objects.requireNonNullElse(link.device(), "none");
                states.put(
                        Tags.of("peer", name, "transport", link.transport().text(), "device", device),
                        link.state().equals("up") ? 1 : 0);
            }
        }
        return states;
    }
}
