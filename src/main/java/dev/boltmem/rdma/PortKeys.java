package dev.boltmem.rdma;

import dev.boltmem.memory.RegistrationMetrics;
import dev.boltmem.memory.Slab;
import dev.boltmem.rdma.process.LinkProtocol;
import dev.boltmem.wire.Op;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What one port should have registered, and the keys that its present link process has reported for each. */
final class PortKeys {
    private final RegistrationMetrics metrics;
    private final long answerTimeoutMs;
    private final Map<String, Slab> slabs = new LinkedHashMap<>();
    private final Map<String, LinkProtocol.Register> wanted = new LinkedHashMap<>();
    private final Map<String, CompletableFuture<Void>> firstReports = new HashMap<>();
    private final Map<String, LinkProtocol.Keys> keys = new ConcurrentHashMap<>();
    private @Nullable LinkChild child;

    PortKeys(RegistrationMetrics metrics, long answerTimeoutMs) {
        this.metrics = metrics;
        this.answerTimeoutMs = answerTimeoutMs;
    }

    /** Gives a new link process all that there is to register. */
    synchronized void attach(LinkChild started) {
        child = started;
        started.rpc.on(LinkProtocol.KEYS, this::accept);
        slabs.values().forEach(slab -> map(started, slab));
        wanted.values().forEach(request -> started.rpc.tell(LinkProtocol.REGISTER, request));
    }

    /** The process is ending, and its keys with it. It stays the one to wait for until {@link #attach} is called again. */
    synchronized void forgetKeys() {
        keys.clear();
        firstReports.values().forEach(report -> report.complete(null));
        firstReports.clear();
    }

    private synchronized void accept(LinkProtocol.Keys reported) {
        metrics.record(outcomeOf(reported), reported.durationNanos());
        if (wanted.containsKey(reported.id())) {
            keys.put(reported.id(), reported);
        }
        CompletableFuture<Void> first = firstReports.remove(reported.id());
        if (first != null) {
            first.complete(null);
        }
    }

    private static RegistrationMetrics.Outcome outcomeOf(LinkProtocol.Keys reported) {
        if (!reported.tried()) {
            return RegistrationMetrics.Outcome.UNAVAILABLE;
        }
        return reported.error() == null ? RegistrationMetrics.Outcome.SUCCEEDED : RegistrationMetrics.Outcome.FAILED;
    }

    LinkProtocol.@Nullable Keys of(String id) {
        return keys.get(id);
    }

    synchronized CompletableFuture<Void> addSlab(Slab slab) {
        slabs.put(slab.id(), slab);
        if (child != null) {
            map(child, slab);
        }
        return add(new LinkProtocol.Register(slab.id(), slab.id(), 0, slab.size(), LinkProtocol.Access.LOCAL));
    }

    private static void map(LinkChild into, Slab slab) {
        into.rpc.tell(LinkProtocol.MAP, new LinkProtocol.SlabRef(slab.id(), slab.size()), slab.descriptor());
    }

    /** Completes when the outcome is known, or the link process has gone. */
    synchronized CompletableFuture<Void> add(LinkProtocol.Register request) {
        wanted.put(request.id(), request);
        CompletableFuture<Void> report = new CompletableFuture<>();
        if (child == null || !child.isServing()) {
            report.complete(null);
        } else {
            firstReports.put(request.id(), report);
            child.rpc.tell(LinkProtocol.REGISTER, request);
        }
        return report;
    }

    synchronized CompletableFuture<Void> removeSlab(Slab slab) {
        slabs.remove(slab.id());
        return remove(slab.id(), LinkProtocol.UNMAP, new LinkProtocol.SlabRef(slab.id(), slab.size()));
    }

    /** Completes when the key is dead. */
    CompletableFuture<Void> remove(String id) {
        return remove(id, LinkProtocol.DEREGISTER, new LinkProtocol.RegistrationRef(id));
    }

    private synchronized <Q> CompletableFuture<Void> remove(String id, Op<Q, ?> op, Q request) {
        keys.remove(id);
        return wanted.remove(id) == null || child == null
                ? CompletableFuture.completedFuture(null)
                : child.ensure(op, request, answerTimeoutMs);
    }
}
