package dev.boltmem.rdma;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.RegistrationMetrics;
import dev.boltmem.memory.Slab;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's RDMA ports. It keeps looking for more, as a driver may load after the broker has started. */
public final class Ports implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Ports.class);
    private static final long FIRST_SEARCH_MS = 5000;
    private static final long MAX_SEARCH_MS = 60_000;
    private static final long STOP_TIMEOUT_MS = 4000;

    final RdmaSettings settings;
    final RegistrationMetrics registrations;
    private final Consumer<ProcessHandle> onStart;
    private final Timers timers;
    private final MeterRegistry meters;
    private final List<Port> ports = new CopyOnWriteArrayList<>();
    private final Set<Slab> slabs = new LinkedHashSet<>();
    private final Thread searcher;
    private volatile DeviceSearch lastSearch;
    private boolean closed;

    /** Starts a link process for each device. {@code onStart} gets each one before it has any memory. */
    public Ports(RdmaSettings settings, Consumer<ProcessHandle> onStart, Timers timers, MeterRegistry meters) {
        this.onStart = onStart;
        this.settings = settings;
        this.timers = timers;
        this.meters = meters;
        registrations = new RegistrationMetrics(meters, "verbs");
        lastSearch = DeviceSearch.run(settings);
        addNew(lastSearch.devices());
        if (ports.isEmpty()) {
            LOG.info("Transfers will use TCP. {}", lastSearch.trouble());
            // Zeros, so that a dashboard can tell a node without RDMA from one that is not being scraped.
            PortMetrics unused = new PortMetrics(meters, "none", () -> 0, () -> 0);
        }
        searcher = Threads.start("rdma-devices", this::keepSearching);
    }

    /** Less and less often, since each search starts a JVM. */
    private void keepSearching() {
        for (long waitMs = FIRST_SEARCH_MS;
                lastSearch.worthRepeating() && Threads.sleep(waitMs);
                waitMs = Math.min(2 * waitMs, MAX_SEARCH_MS)) {
            DeviceSearch found = DeviceSearch.run(settings);
            addNew(found.devices());
            lastSearch = found;
        }
    }

    private synchronized void addNew(List<String> devices) {
        for (String device : devices) {
            if (!closed && named(device) == null) {
                ports.add(new Port(device, settings, slabs, registrations, onStart, timers, meters));
            }
        }
    }

    /** Returns the ports that must be told of it. Later ones start with it. */
    synchronized List<Port> add(Slab slab) {
        slabs.add(slab);
        return List.copyOf(ports);
    }

    /** Returns the ports that know of it. */
    synchronized List<Port> remove(Slab slab) {
        slabs.remove(slab);
        return List.copyOf(ports);
    }

    /** Whether there is a port, or may be one later. */
    boolean mayHaveAny() {
        return !ports.isEmpty() || lastSearch.worthRepeating();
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
        return ports.isEmpty() ? lastSearch.trouble() : null;
    }

    /** Why the ports that are not ready are not; empty if all are. */
    String troubles() {
        return Stream.concat(
                        Stream.ofNullable(lastSearch.trouble()),
                        ports.stream().map(port -> port.view().reason()))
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
        synchronized (this) {
            closed = true;
        }
        searcher.interrupt();
        // One wait for all, so that stuck processes do not add up.
        Threads.awaitEnd(
                CompletableFuture.allOf(ports.stream().map(Port::stop).toArray(CompletableFuture<?>[]::new)),
                STOP_TIMEOUT_MS);
        ports.forEach(Port::kill);
    }
}
