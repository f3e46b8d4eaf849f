package dev.boltmem.region;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import io.micrometer.core.instrument.Clock;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Waits, without a thread each, until a region exists and meets a condition. */
public final class Waits {
    /** With {@code checksums}, the region must also be sealed and show its checksum. */
    public record Condition(
            long signal, boolean sealed, @Nullable Checksums checksums) {
        boolean needsSeal() {
            return sealed || checksums != null;
        }

        boolean isMetBy(Region.Status status) {
            return status.signal() >= signal && (status.sealed() || !needsSeal());
        }
    }

    private record Tombstone(Problem problem, long untilNanos) {}

    private static final long TOMBSTONE_SECONDS = 30;

    private final Regions regions;
    private final Timers timers;
    private final Clock clock;
    private final Set<Waiter> waiters = new HashSet<>();
    private final Map<String, Set<Waiter>> awaitingCreation = new HashMap<>();
    private final Map<String, Tombstone> tombstones = new LinkedHashMap<>();

    public Waits(Regions regions, Timers timers, Clock clock) {
        this.regions = regions;
        this.timers = timers;
        this.clock = clock;
        regions.onCreation(this::created);
    }

    public CompletableFuture<Region> await(String ref, Condition condition, long waitMs) {
        Limits.checkBetween("waitMs", waitMs, 0, Limits.WAIT_MS);
        Limits.checkBetween("signal", condition.signal(), 0, Long.MAX_VALUE);
        Waiter waiter = new Waiter(ref, condition, waitMs);
        Region region = regions.find(ref);
        if (region != null) {
            waiter.follow(region);
        } else {
            checkTombstone(ref);
            if (NewRegion.isId(ref)) {
                throw regions.notFound(ref);
            }
            NewRegion.checkName(ref);
        }
        if (waitMs == 0) {
            waiter.giveUp();
        }
        if (!waiter.result.isDone()) {
            register(waiter, region == null);
        }
        return waiter.result;
    }

    private void register(Waiter waiter, boolean regionMissing) {
        synchronized (this) {
            if (waiters.size() >= Limits.WAITERS) {
                waiter.result.completeExceptionally(Problem.of(
                        Code.LIMIT_EXCEEDED, "%d calls are waiting already, which is the limit.", Limits.WAITERS));
                return;
            }
            waiters.add(waiter);
            if (regionMissing) {
                awaitingCreation
                        .computeIfAbsent(waiter.ref, first -> new HashSet<>())
                        .add(waiter);
            }
        }
        Futures.onEnd(waiter.result, () -> unlist(waiter));
        timers.deadline(waiter.result, waiter.waitMs, waiter::giveUp);
        Region madeMeanwhile = regionMissing ? regions.find(waiter.ref) : null;
        if (madeMeanwhile != null) {
            created(madeMeanwhile);
        }
    }

    private synchronized void unlist(Waiter waiter) {
        waiters.remove(waiter);
        Set<Waiter> sameName = awaitingCreation.get(waiter.ref);
        if (sameName != null && sameName.remove(waiter) && sameName.isEmpty()) {
            awaitingCreation.remove(waiter.ref);
        }
    }

    private void created(Region region) {
        Set<Waiter> waiting;
        synchronized (this) {
            tombstones.remove(region.ref());
            waiting = awaitingCreation.remove(region.ref());
        }
        if (waiting != null) {
            waiting.forEach(waiter -> waiter.follow(region));
        }
    }

    /**
     * Call before the broker itself removes a failed region. A consumer that was between two waits would otherwise wait
     * for its name in vain; for a while, or until the name is used again, it gets the failure instead.
     */
    public synchronized void addTombstone(Region region) {
        try {
            region.checkNotFailed();
        } catch (Problem failed) {
            Tombstone tombstone =
                    new Tombstone(failed, clock.monotonicTime() + TimeUnit.SECONDS.toNanos(TOMBSTONE_SECONDS));
            tombstones.put(region.id(), tombstone);
            tombstones.put(region.ref(), tombstone);
            while (tombstones.size() > 2 * Limits.WAITERS) {
                tombstones.remove(tombstones.keySet().iterator().next());
            }
        }
    }

    public synchronized void checkTombstone(String ref) {
        Tombstone tombstone = tombstones.get(ref);
        if (tombstone != null && clock.monotonicTime() - tombstone.untilNanos() < 0) {
            throw tombstone.problem();
        }
    }

    public synchronized int count() {
        return waiters.size();
    }

    public void failAll(Problem problem) {
        List<Waiter> all;
        synchronized (this) {
            all = List.copyOf(waiters);
        }
        all.forEach(waiter -> waiter.result.completeExceptionally(problem));
    }

    private final class Waiter {
        final CompletableFuture<Region> result = new CompletableFuture<>();
        final String ref;
        final Condition condition;
        final long waitMs;
        volatile @Nullable Region followed;

        Waiter(String ref, Condition condition, long waitMs) {
            this.ref = ref;
            this.condition = condition;
            this.waitMs = waitMs;
        }

        void follow(Region region) {
            followed = region;
            Futures.onEnd(result, region.watch(() -> check(region)));
            check(region);
        }

        private void check(Region region) {
            try {
                Region.Status status = region.status();
                region.checkUsable();
                if (!condition.isMetBy(status)) {
                    return;
                }
                if (condition.checksums() == null) {
                    result.complete(region);
                } else {
                    Futures.then(
                            condition.checksums().of(region),
                            known -> result.complete(region),
                            result::completeExceptionally);
                }
            } catch (Problem ended) {
                result.completeExceptionally(ended);
            }
        }

        void giveUp() {
            Region region = followed;
            if (region == null) {
                result.completeExceptionally(regions.notFound(ref));
                return;
            }
            check(region);
            Region.Status status = region.status();
            result.completeExceptionally(Problem.of(
                    Code.CONDITION_NOT_MET,
                    "After %d ms region %s has signal %d and is %s; the wait was for signal %d%s.",
                    waitMs,
                    region.ref(),
                    status.signal(),
                    status.sealed() ? "sealed" : "not sealed",
                    condition.signal(),
                    condition.checksums() != null
                            ? " and a checksum, which takes about a second a GiB after the seal"
                            : condition.sealed() ? " and a seal" : ""));
        }
    }
}
