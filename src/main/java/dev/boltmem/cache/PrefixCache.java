package dev.boltmem.cache;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.boltmem.cache.CacheMetrics.Miss;
import dev.boltmem.cache.CacheMetrics.Source;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Slab;
import dev.boltmem.mesh.Topology;
import dev.boltmem.peer.Feature;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.Peers;
import dev.boltmem.region.Holds;
import dev.boltmem.transfer.schedule.Dispatchers;
import dev.boltmem.transfer.source.Leases;
import io.micrometer.core.instrument.MeterRegistry;
import io.swagger.v3.oas.annotations.media.Schema;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The cluster's cache as this node's workers and clients see it. */
public final class PrefixCache implements AutoCloseable {
    @Schema(name = "CacheUnanswered")
    record Unanswered(String node, String reason) {}

    @Schema(name = "CacheCleared")
    record Cleared(long entries, long diskEntries, List<Unanswered> unanswered) {
        Cleared(LocalCache.Removed removed) {
            this(removed.entries(), removed.diskEntries(), List.of());
        }

        Cleared plus(Cleared other) {
            return new Cleared(
                    entries + other.entries,
                    diskEntries + other.diskEntries,
                    Stream.concat(unanswered.stream(), other.unanswered.stream())
                            .toList());
        }
    }

    /** What {@code GET /holds} shows in the place of a region. */
    static final String HOLD_NAME = "cache";

    private static final long DEFAULT_TIMEOUT_MS = 10_000;
    private static final long MAX_TIMEOUT_MS = 600_000;

    private final CacheSettings settings;
    private final CacheMetrics metrics;
    private final LocalCache local;
    private final PeerCaches peerCaches;
    private final Peers peers;
    private final Topology topology;
    private final Timers timers;

    /** {@code machineSpare} says how much more the cache may take of the machine's memory; below 0, it must shrink. */
    public PrefixCache(
            CacheSettings settings,
            Allocator allocator,
            LongSupplier machineSpare,
            Holds holds,
            Peers peers,
            Topology topology,
            Leases leases,
            Dispatchers dispatchers,
            Timers timers,
            MeterRegistry meters) {
        this.settings = settings;
        this.peers = peers;
        this.topology = topology;
        this.timers = timers;
        metrics = new CacheMetrics(meters);
        local = new LocalCache(settings, allocator, machineSpare, metrics, timers);
        peerCaches = new PeerCaches(local, holds, leases, dispatchers, timers);
        peers.addService(peerCaches);
    }

    public void recordWith(EntryRecorder recorder) {
        local.memory.recordWith(recorder);
    }

    /** How much more its slabs may have. */
    public long roomBytes() {
        return settings.memoryBytes() - local.memory.slabBytes();
    }

    /** Serves an earlier broker's entries from a lent slab, in which nothing changes until the result is run. */
    public Runnable adopt(Slab slab, List<SavedEntry> entries) {
        return local.memory.adopt(slab, entries);
    }

    /** For after {@link #close}, unless the next broker is to have the entries. */
    public void discardMemory() {
        local.discardMemory();
    }

    Reservation reserve(EntryInfo info) {
        return settings.memoryBytes() == 0 ? new Reservation(Reservation.Outcome.OFF) : local.reserve(info);
    }

    /** Blocks for up to the timeout. Any fault gives a shorter hit. */
    Hit lookup(List<Key> keys, boolean snapshot, @Nullable Long timeoutMs, @Nullable Long chunkTokens) {
        long tokens = chunkTokens == null ? 0 : Limits.checkBetween("chunkTokens", chunkTokens, 1, Integer.MAX_VALUE);
        Lookup lookup = newLookup(keys, timeoutMs);
        Hit hit = lookup.run(snapshot);
        metrics.lookups.increment();
        metrics.tokensSaved.increment(
                (double) (tokens * (hit.first() + hit.entries().size())));
        hit.sources().forEach(source -> metrics.hits.count(kindOf(source)));
        Miss miss = lookup.miss();
        if (miss != null) {
            metrics.misses.count(settings.memoryBytes() == 0 ? Miss.OFF : miss);
        }
        local.countUsesOnDisk(hit.entries());
        return hit;
    }

    /** For a download, which follows a lookup as a rule, and so is not counted again. */
    Hit open(Key key) {
        Entry entry = local.memory.pin(key);
        if (entry != null && entry.isReady()) {
            return new Hit(0, List.of(entry), List.of(LocalCache.MEMORY), local.memory);
        }
        local.memory.unpin(entry);
        return newLookup(List.of(key), null).run(key.snapshot());
    }

    private Lookup newLookup(List<Key> keys, @Nullable Long timeoutMs) {
        long waitMs = Limits.checkBetween(
                "timeoutMs", Objects.requireNonNullElse(timeoutMs, DEFAULT_TIMEOUT_MS), 0, MAX_TIMEOUT_MS);
        List<Peer> asked = settings.memoryBytes() == 0 ? List.of() : peers.with(Feature.CACHE);
        return new Lookup(local, peerCaches, asked, keys, waitMs, timers.clock());
    }

    private static Source kindOf(String source) {
        return source.equals(LocalCache.MEMORY)
                ? Source.MEMORY
                : source.equals(LocalCache.DISK) ? Source.DISK : Source.PEER;
    }

    /** Null stands for every identity. */
    CompletableFuture<Cleared> clear(@Nullable Key identity, boolean everywhere) {
        CompletableFuture<Cleared> all = local.clear(identity).thenApply(Cleared::new);
        for (String node : everywhere ? topology.otherNodes() : List.<String>of()) {
            all = all.thenCombine(clearOn(node, identity), Cleared::plus);
        }
        return all;
    }

    private CompletableFuture<Cleared> clearOn(String node, @Nullable Key identity) {
        return Futures.attempt(() -> peers.reach(node))
                .thenCompose(peer -> peer.has(Feature.CACHE)
                        ? peerCaches.clear(peer, identity)
                        : completedFuture(new LocalCache.Removed(0, 0)))
                .thenApply(Cleared::new)
                .exceptionally(failure -> new Cleared(
                        0, 0, List.of(new Unanswered(node, Problem.from(failure).detail()))));
    }

    public CacheView view(String node) {
        return CacheView.of(node, settings, local, metrics);
    }

    @Override
    public void close() throws IOException {
        local.close();
    }
}
