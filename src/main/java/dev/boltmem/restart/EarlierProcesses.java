package dev.boltmem.restart;

import dev.boltmem.common.Limits;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.region.Regions;
import dev.boltmem.worker.IdleSockets;
import java.io.EOFException;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Waits for the workers, their children and the link processes of earlier brokers to let go of adopted memory. */
final class EarlierProcesses {
    /** On Linux a start time follows the wall clock, which may have been set since. */
    private static final long CLOCK_STEP_MS = 60_000;

    private final KeptConnections connections;
    private final AdoptedMemory adopted;
    private final Regions regions;
    private final IdleSockets idle = new IdleSockets(3 * Limits.WORKERS + Limits.FORKED_CHILDREN);
    private final Map<Object, Long> pids = new ConcurrentHashMap<>();

    EarlierProcesses(KeptConnections connections, AdoptedMemory adopted, Regions regions) throws IOException {
        this.connections = connections;
        this.adopted = adopted;
        this.regions = regions;
    }

    /** A forked child shows as its parent. */
    List<Long> pids() {
        return pids.values().stream().distinct().sorted().toList();
    }

    /** Returns the way to start watching, for when all of a worker's connections have been counted. */
    Runnable await(NativeSocket socket, KeptConnections.Kept kept) {
        Runnable letGo = adopted.addUser(kept.slabs());
        pids.put(socket, kept.owner.pid());
        return () -> watch(socket, kept, () -> {
            if (kept.end() && kept.owner.reconnects()) {
                regions.deleteOwnedBy(kept.owner);
            }
            letGo.run();
            socket.close();
            pids.remove(socket);
        });
    }

    private void watch(NativeSocket socket, KeptConnections.Kept kept, Runnable onEnd) {
        idle.watch(socket, () -> {
            if (kept.isPipe() || hasEnded(socket, kept)) {
                onEnd.run();
            } else {
                watch(socket, kept, onEnd);
            }
        });
    }

    /** Requests to the earlier broker are discarded, but a pipe among them stands for a child that has views. */
    private boolean hasEnded(NativeSocket socket, KeptConnections.Kept kept) {
        try {
            socket.readAvailable(0);
        } catch (EOFException closed) {
            return true;
        } catch (IOException provesNothing) {
            return false;
        }
        Descriptor passed = socket.takePassed();
        if (passed != null) {
            NativeSocket pipe = new NativeSocket(passed);
            await(pipe, connections.addChild(pipe, kept.owner, kept.slabs())).run();
        }
        return false;
    }

    /** By its pid: a process that hangs in the kernel on its way out may have closed its socket, and still have MRs. */
    CompletableFuture<?> await(KeptState.LinkProcess saved) {
        CompletableFuture<?> gone = ProcessHandle.of(saved.pid())
                .filter(process -> Math.abs(startMsOf(process) - saved.startMs()) < CLOCK_STEP_MS)
                .map(ProcessHandle::onExit)
                .orElse(CompletableFuture.completedFuture(null));
        Runnable letGo = adopted.addUserOfAll();
        pids.put(saved, saved.pid());
        Futures.onEnd(gone, () -> {
            letGo.run();
            pids.remove(saved);
        });
        return gone;
    }

    static long startMsOf(ProcessHandle process) {
        return process.info().startInstant().map(Instant::toEpochMilli).orElse(0L);
    }
}
