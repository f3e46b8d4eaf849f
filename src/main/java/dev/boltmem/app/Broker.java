package dev.boltmem.app;

import dev.boltmem.broadcast.Broadcasts;
import dev.boltmem.cache.CacheSocketCalls;
import dev.boltmem.cache.PrefixCache;
import dev.boltmem.common.Code;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.config.Settings;
import dev.boltmem.files.Syncs;
import dev.boltmem.gpu.IoSurfaceRegistrar;
import dev.boltmem.gpu.MetalRegistrar;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.IdleSlabs;
import dev.boltmem.memory.Occupant;
import dev.boltmem.memory.Registrar;
import dev.boltmem.memory.ScratchPool;
import dev.boltmem.memory.Scrubber;
import dev.boltmem.memory.SlabFactory;
import dev.boltmem.mesh.Topology;
import dev.boltmem.mesh.Tunnels;
import dev.boltmem.model.LocalModels;
import dev.boltmem.model.Models;
import dev.boltmem.overview.LocalNode;
import dev.boltmem.overview.Overview;
import dev.boltmem.peer.Discovery;
import dev.boltmem.peer.Forgetting;
import dev.boltmem.peer.PeerDirectories;
import dev.boltmem.peer.PeerPort;
import dev.boltmem.peer.PeerSettings;
import dev.boltmem.peer.Peers;
import dev.boltmem.platform.MemoryHeadroom;
import dev.boltmem.platform.MemoryPressure;
import dev.boltmem.rdma.Connections;
import dev.boltmem.rdma.Ports;
import dev.boltmem.rdma.RdmaService;
import dev.boltmem.rdma.VerbsRegistrar;
import dev.boltmem.region.Checksums;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Regions;
import dev.boltmem.region.Registrations;
import dev.boltmem.region.Waits;
import dev.boltmem.region.view.LocalDirectory;
import dev.boltmem.region.view.Occupants;
import dev.boltmem.region.view.RegionViews;
import dev.boltmem.restart.Restarts;
import dev.boltmem.restart.keeper.KeeperStatus;
import dev.boltmem.tcp.TcpService;
import dev.boltmem.transfer.SocketCalls;
import dev.boltmem.transfer.Transfers;
import dev.boltmem.transfer.relay.Buffers;
import dev.boltmem.transfer.source.Leases;
import dev.boltmem.worker.ChangeCounter;
import dev.boltmem.worker.ConnectionRecorder;
import dev.boltmem.worker.SocketFile;
import dev.boltmem.worker.WorkerServer;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.io.support.PropertiesLoaderUtils;

/** A whole broker but for its REST server: builds the parts in order, and closes them in reverse. */
public final class Broker implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Broker.class);
    private static final long EXPIRY_SWEEP_MS = 100;

    public final Settings settings;
    public final String version = PropertiesLoaderUtils.loadAllProperties("META-INF/build-info.properties")
            .getProperty("build.version", "unknown");
    public final NodeIdentity identity;
    public final Timers timers;
    public final List<Registrar> registrars;
    public final Allocator allocator;
    public final IdleSlabs idleSlabs;
    public final ScratchPool scratch;
    public final Holds holds;
    public final Regions regions;
    public final Waits waits;
    public final RegionViews views;
    public final WorkerServer workers;
    public final Peers peers;
    public final Forgetting forgetting;
    public final PeerDirectories directories;
    public final Topology topology;
    public final Models models;
    public final Transfers transfers;
    public final Broadcasts broadcasts;
    public final PrefixCache cache;
    public final Syncs syncs;
    public final Connections connections;
    public final Overview overview;
    public final @Nullable Integer peerPort;
    public final @Nullable Restarts restarts;

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();

    public Broker(Settings settings, MeterRegistry meters) throws IOException {
        this.settings = settings;
        identity = NodeIdentity.startingNow(settings.node());
        try {
            SocketFile socket = own(SocketFile.claim(settings.socket(), settings.socketGroup()));
            Duration grace = settings.restartGrace();
            restarts = grace == null ? null : new Restarts(socket.path(), settings.capacityBytes());
            timers = own(new Timers("timers"));
            Clock clock = timers.clock();
            Ports ports = new Ports(
                    settings.rdma(), restarts == null ? unrecorded -> {} : restarts::recordLinkProcess, timers, meters);
            VerbsRegistrar verbs = new VerbsRegistrar(ports);
            registrars = List.of(
                    verbs,
                    own(new MetalRegistrar(settings.frameworkRoot(), meters)),
                    own(new IoSurfaceRegistrar(settings.iosurface(), settings.frameworkRoot(), meters)));
            MemoryHeadroom headroom = new MemoryHeadroom(Path.of("/"));
            SlabFactory slabs = new SlabFactory(identity, headroom, registrars);
            allocator = own(new Allocator(settings.capacityBytes(), settings.slabBytes(), slabs, clock));
            scratch = own(new ScratchPool(slabs, clock));
            // The link processes go first, so that no slab waits for one that is stuck.
            own(ports);
            own(new Scrubber(allocator));
            idleSlabs = own(new IdleSlabs(allocator, scratch, settings.idleSlabTimeout(), timers, meters));

            Registrations registrations = new Registrations(registrars);
            holds = new Holds(allocator, clock);
            regions = new Regions(identity, allocator, holds, registrations, verbs, clock);
            allocator.explainRefusalsWith(this::occupants);
            ownUnlessKept(() -> regions.deleteAll("the broker shut down"));
            waits = new Waits(regions, timers, clock);
            views = new RegionViews(identity, socket.path(), registrations);
            connections = new Connections(identity, ports, timers, clock);
            ports.awaitStart();

            peers = new Peers(identity, timers);
            forgetting = new Forgetting(identity.name(), peers);
            peers.addService(forgetting);
            Leases leases = new Leases(regions, holds);
            directories =
                    new PeerDirectories(peers, new LocalDirectory(regions, waits, own(new Checksums(holds)), views));
            peers.addService(directories);
            topology = own(new Topology(identity, peers));
            peers.addService(topology);
            peers.expect(node -> topology.reachable().contains(node));
            models = new Models(
                    identity, new LocalModels(identity, regions, allocator, meters), peers, topology, directories);
            peers.addService(models);
            Buffers buffers = own(new Buffers(scratch, holds, meters));
            transfers = new Transfers(
                    identity, regions, waits, allocator, buffers, peers, topology, leases, timers, meters);
            broadcasts =
                    new Broadcasts(identity, regions, peers, topology, transfers, directories, models, Clock.SYSTEM);
            cache = new PrefixCache(
                    settings.cache(),
                    allocator,
                    new MemoryPressure(headroom)::spareBytes,
                    holds,
                    peers,
                    topology,
                    leases,
                    transfers.dispatchers,
                    timers,
                    meters);
            ownUnlessKept(cache::discardMemory);
            own(cache);
            ConnectionRecorder recorder = ConnectionRecorder.NONE;
            if (restarts != null && grace != null) {
                recorder = restarts.adopt(identity, slabs, allocator, regions, holds, cache, grace);
                BrokerMetrics.register(meters, restarts);
            } else {
                warnOfKeeper(socket.path());
            }
            syncs = own(new Syncs(identity.name(), settings.modelsFolder(), regions, peers, timers, meters));
            peers.addService(syncs);
            timers.every(EXPIRY_SWEEP_MS, regions::expireDue);
            peers.addService(new TcpService(settings.tcpStreams(), settings.tcpSendfile(), leases, timers));
            peers.addService(new RdmaService(identity, ports, leases, holds, clock));

            ChangeCounter changes = own(new ChangeCounter());
            regions.onChange(changes::increment);
            workers = own(new WorkerServer(
                    identity,
                    socket,
                    settings.socketGroup() != null,
                    settings.token(),
                    regions,
                    holds,
                    views,
                    allocator,
                    changes,
                    new SocketCalls(transfers),
                    new CacheSocketCalls(cache, holds),
                    recorder));
            slabs.onRetirement(workers::announceRetirement);
            LocalNode local = new LocalNode(
                    identity,
                    version,
                    Instant.now(),
                    settings.peering() != null,
                    allocator,
                    registrars,
                    regions,
                    holds,
                    workers,
                    peers,
                    transfers,
                    broadcasts,
                    cache,
                    restarts);
            overview = own(new Overview(local, topology));
            peers.addService(overview);

            peerPort = settings.peering() == null ? null : openPeerPort(settings.peering());
            own(this::stopWork);
            BrokerMetrics.register(meters, timers, allocator, holds, regions, workers, peers);
        } catch (IOException | RuntimeException failure) {
            close();
            throw failure;
        }
    }

    private List<Occupant> occupants() {
        return Occupants.of(regions, holds);
    }

    private int openPeerPort(PeerSettings peering) throws IOException {
        PeerPort port = own(new PeerPort(identity, peers, peering, timers));
        peers.addService(own(new Tunnels(identity, peers, topology, port)));
        if (peering.discoveryHints() != null) {
            Discovery discovery = own(new Discovery(identity, peers, port, peering));
            peers.addService(discovery);
            discovery.start(peering.discoveryHints());
        }
        port.start();
        return port.port();
    }

    private <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }

    private void ownUnlessKept(AutoCloseable discarding) {
        if (restarts == null) {
            own(discarding);
        }
    }

    private static void warnOfKeeper(Path socket) {
        try {
            KeeperStatus.ask(socket).ifPresent(keeper -> LOG.warn("This broker starts empty. {}", keeper.describe()));
        } catch (IOException unusable) {
            LOG.warn("A keeper at {} may be holding memory: {}", KeeperStatus.pathBeside(socket), unusable.toString());
        }
    }

    /** Ends transfers and waits, so that their HTTP requests can be answered before the server stops. */
    void stopWork() {
        broadcasts.close();
        transfers.close();
        waits.failAll(Problem.of(Code.SHUTTING_DOWN, "Node %s is shutting down.", identity.name()));
    }

    @Override
    public synchronized void close() {
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception failure) {
                LOG.warn("A part of the broker did not close", failure);
            }
        }
    }
}
