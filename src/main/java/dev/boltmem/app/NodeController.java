package dev.boltmem.app;

import dev.boltmem.common.Limits;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Registrar;
import dev.boltmem.region.Holds;
import dev.boltmem.region.view.SlabMaps;
import dev.boltmem.restart.Restarts;
import dev.boltmem.web.openapi.Replies;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class NodeController {
    /** {@code usedBytes} counts whole pages, and deleted regions that are still held. */
    @Schema(name = "Node")
    record NodeView(
            String node,
            String version,
            String epoch,
            long pid,
            String socket,
            @Nullable String socketProblem,
            @Nullable Integer peerPort,
            long capacityBytes,
            long usedBytes,
            long drainingBytes,
            long slabBytes,
            long largestFreeBytes,
            int slabs,
            int regions,
            int holds,
            int workers,
            int waiters,
            Restarts.@Nullable View restart) {}

    record HoldList(List<Holds.View> holds) {}

    record SlabList(List<SlabMaps.View> slabs) {}

    private final Broker broker;

    NodeController(Broker broker) {
        this.broker = broker;
    }

    @GetMapping("/node")
    NodeView getNode() {
        broker.regions.expireDue();
        Allocator.Usage usage = broker.allocator.usage();
        return new NodeView(
                broker.identity.name(),
                broker.version,
                broker.identity.epoch(),
                ProcessHandle.current().pid(),
                broker.settings.socket().toString(),
                broker.workers.socketProblem(),
                broker.peerPort,
                usage.capacityBytes(),
                usage.usedBytes(),
                broker.holds.drainingBytes(),
                usage.slabBytes(),
                usage.largestFreeBytes(),
                usage.slabs(),
                broker.regions.count(),
                broker.holds.count(),
                broker.workers.workerCount(),
                broker.waits.count(),
                broker.restarts == null ? null : broker.restarts.view());
    }

    @GetMapping("/holds")
    HoldList listHolds(@RequestParam(required = false) @Nullable Long limit) {
        return new HoldList(broker.holds.list(
                limit == null ? Long.MAX_VALUE : Limits.checkBetween("limit", limit, 1, Limits.PAGE_LENGTH)));
    }

    @GetMapping("/slabs")
    SlabList listSlabs() {
        return new SlabList(SlabMaps.of(broker.allocator.slabs(), broker.regions, broker.holds));
    }

    @PostMapping("/slabs/trim")
    CompletableFuture<Allocator.ReleasedSlabs> trimSlabs() {
        broker.regions.expireDue();
        return broker.idleSlabs.trim();
    }

    @GetMapping("/devices")
    @Replies(type = DeviceSchemas.Devices.class)
    Map<String, @Nullable Object> listDevices() {
        Map<String, @Nullable Object> devices = new LinkedHashMap<>();
        Map<String, String> unavailable = new LinkedHashMap<>();
        for (Registrar registrar : broker.registrars) {
            devices.put(registrar.kind(), registrar.devices());
            String reason = registrar.unavailable();
            if (reason != null) {
                unavailable.put(registrar.kind(), reason);
            }
        }
        devices.put("unavailable", unavailable);
        return devices;
    }
}
