package dev.boltmem.rdma;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.RegistrationMetrics;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's RDMA ports. */
public final class Ports implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Ports.class);

    final RdmaSettings settings;
    final RegistrationMetrics registrations;
    private final List<Port> ports;
    private final @Nullable String whyNone;

    /** Starts a link process for each device. */
    public Ports(RdmaSettings settings, Timers timers, MeterRegistry meters) {
        this.settings = settings;
        registrations = new RegistrationMetrics(meters, "verbs");
        DeviceSearch found = DeviceSearch.run(settings);
        whyNone = found.whyNone();
        ports = found.devices().stream()
                .distinct()
                .map(device -> new Port(device, settings, registrations, timers, meters))
                .toList();
        if (ports.isEmpty()) {
            LOG.info("Transfers will use TCP. {}", whyNone);
            // Zeros, so that a dashboard can tell a node without RDMA from one that is not being scraped.
            PortMetrics unused = new PortMetrics(meters, "none", () -> 0, () -> 0);
        }
    }

    /** Waits for each port's first report, so that the first region has its keys. */
    public void awaitStart() {
        ports.forEach(port -> Threads.awaitEnd(port.settled(), settings.startTimeoutMs()));
    }

    List<Port> all() {
        return ports;
    }

    @Nullable
    Port named(String device) {
        return ports.stream()
                .filter(port -> port.device.equals(device))
                .findFirst()
                .orElse(null);
    }

    /** Why there is no port at all; null if there is one. */
    @Nullable
    String whyNone() {
        return whyNone;
    }

    /** Why the ports that are not ready are not; empty if all are. */
    String troubles() {
        return whyNone != null
                ? whyNone
                : ports.stream()
                        .map(port -> port.view().reason())
                        .filter(Objects::nonNull)
                        .collect(Collectors.joining(" "));
    }

    /** The ports that can do one-sided operations now. Throws if there is none. */
    List<Port> oneSided() {
        List<Port> able = ports.stream()
                .filter(port ->
                        port.ready() != null && Objects.equals(port.view().thunderbolt(), false))
                .toList();
        if (!able.isEmpty()) {
            return able;
        }
        if (ports.stream().anyMatch(port -> Objects.equals(port.view().thunderbolt(), true))) {
            throw Problem.of(
                    Code.REQUIREMENT_NOT_MET,
                    "RDMA over Thunderbolt has SEND and RECV only: no RC queue pairs, no READ or WRITE, and every rkey"
                            + " is 0. Use POST /transfers, and the brokers will move the bytes.");
        }
        throw Problem.of(
                Code.REQUIREMENT_NOT_MET,
                "Remote access needs an RDMA device that is ready. %s POST /transfers works without one.",
                troubles());
    }

    @Override
    public void close() {
        // One wait for all, so that stuck processes do not add up.
        Threads.awaitEnd(
                CompletableFuture.allOf(ports.stream().map(Port::stop).toArray(CompletableFuture<?>[]::new)), 1000);
    }
}
