package dev.boltmem.region;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Range;
import io.micrometer.core.instrument.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Makes, finds and ends this node's regions. */
public final class Regions {
    public record Page(List<Region> regions, @Nullable String next) {}

    private static final long KEY_CHANGE_WAIT_MS = 30_000;

    private final NodeIdentity node;
    private final Allocator allocator;
    private final Holds holds;
    private final Registrations registrations;
    private final RemoteAccess remoteAccess;
    private final Clock clock;
    private final Catalog catalog = new Catalog();
    private final List<Consumer<Region>> creationListeners = new CopyOnWriteArrayList<>();
    private final List<Runnable> changeListeners = new CopyOnWriteArrayList<>();
    private final Set<String> epochs = ConcurrentHashMap.newKeySet();
    private volatile Consumer<List<Region>> recorder = unrecorded -> {};
    private long lastSequence;

    public Regions(
            NodeIdentity node,
            Allocator allocator,
            Holds holds,
            Registrations registrations,
            RemoteAccess remoteAccess,
            Clock clock) {
        this.node = node;
        this.allocator = allocator;
        this.holds = holds;
        this.registrations = registrations;
        this.remoteAccess = remoteAccess;
        this.clock = clock;
        epochs.add(node.epoch());
    }

    /** The recorder gets regions that have changed together, before the call that changed them is answered. */
    public void recordWith(Consumer<List<Region>> recorder) {
        this.recorder = recorder;
    }

    private void record(Region region) {
        recorder.accept(List.of(region));
    }

    /** Takes over an earlier broker's region, which may be one that was deleted but still held. */
    public synchronized Hold adopt(SavedRegion saved, Range range, Holder holder) {
        NewRegion request =
                new NewRegion(saved.name(), saved.description(), null, List.of(), false, false, saved.owner());
        Region region = new Region(
                saved.id(), NodeIdentity.sequenceOf(saved.id()), request, range, this::tellOfChange, this::record);
        region.restore(saved);
        lastSequence = Math.max(lastSequence, region.sequence());
        epochs.add(NodeIdentity.epochOf(saved.id()));
        Hold hold = holds.take(region, holder);
        String gone = saved.status().gone();
        if (gone != null || (saved.partialCopy() && !saved.status().sealed())) {
            holds.end(region, Objects.requireNonNullElse(gone, "the broker stopped during the transfer that made it"));
            return hold;
        }
        catalog.add(region);
        if (saved.expiresAt() != null) {
            catalog.setExpiry(region, expiryAt(saved.expiresAt()));
        }
        return hold;
    }

    /** The listener runs after any region's seal, failure or signal, under that region's lock. */
    public void onChange(Runnable listener) {
        changeListeners.add(listener);
    }

    private void tellOfChange() {
        changeListeners.forEach(Runnable::run);
    }

    void onCreation(Consumer<Region> listener) {
        creationListeners.add(listener);
    }

    /** Returns a hold on the new region, so that nobody can free it before its maker has seen it. May block. */
    public Hold create(NewRegion request, Holder maker) {
        return create(request, maker, false);
    }

    /** A restart deletes a partial copy unless it is sealed, as the failure of its transfer would. */
    public Hold create(NewRegion request, Holder maker, boolean partialCopy) {
        registrations.checkPossible(request.require());
        if (request.remoteAccess()) {
            remoteAccess.checkPossible();
        }
        expireDue();
        checkAdmissible(request);
        long size = request.description().size();
        Range range = allocator.allocate(size, request.zeroed());
        Hold hold;
        try {
            if (request.remoteAccess()) {
                remoteAccess.expose(range, size);
            }
            registrations.checkMet(request.require(), range, size);
            hold = admit(request, range, maker, partialCopy);
        } catch (RuntimeException refused) {
            Futures.onEnd(revoke(request.remoteAccess(), range), () -> allocator.free(range));
            throw refused;
        }
        creationListeners.forEach(listener -> listener.accept(hold.region()));
        return hold;
    }

    private synchronized void checkAdmissible(NewRegion request) {
        Region namesake = request.name() == null ? null : catalog.get(request.name());
        if (namesake != null) {
            throw Problem.of(
                    Code.NAME_TAKEN,
                    "The name %s is taken by region %s. Delete that one, or choose another name.",
                    request.name(),
                    namesake.id());
        }
        Limits.check("Regions on this node", catalog.size() + 1L, Limits.REGIONS);
    }

    private synchronized Hold admit(NewRegion request, Range range, Holder maker, boolean partialCopy) {
        checkAdmissible(request);
        lastSequence++;
        Region region =
                new Region(node.id('r', lastSequence), lastSequence, request, range, this::tellOfChange, this::record);
        catalog.add(region);
        if (request.ttlSeconds() != null) {
            catalog.setExpiry(region, expiryIn(request.ttlSeconds()));
        }
        if (partialCopy) {
            region.markPartialCopy();
        }
        record(region);
        return holds.take(region, maker);
    }

    public @Nullable Region find(String ref) {
        Region region;
        synchronized (this) {
            region = catalog.get(ref);
        }
        if (region != null && isDue(region)) {
            expireDue();
        }
        return region == null || region.status().gone() != null ? null : region;
    }

    /** Null if the region of that name is something else. */
    public synchronized @Nullable Region findManifest(String name) {
        Region region = catalog.get(name);
        return region != null && Manifests.isManifest(region) ? region : null;
    }

    public Region get(String ref) {
        Region region = find(ref);
        if (region == null) {
            throw notFound(ref);
        }
        return region;
    }

    Problem notFound(String ref) {
        boolean foreign = NewRegion.isId(ref) && !epochs.contains(NodeIdentity.epochOf(ref));
        return Problem.of(
                Code.REGION_NOT_FOUND,
                "Node %s has no region %s. %s",
                node.name(),
                Text.quote(ref),
                foreign
                        ? "That id is from another node, or from before this broker started."
                        : "It was never made, or it has expired or been deleted.");
    }

    /** Holds a region in order to use its bytes, so a failed one is refused. */
    public Hold open(String ref, Holder holder) {
        Region region = get(ref);
        region.checkUsable();
        return holds.take(region, holder);
    }

    /** Oldest first. */
    public Page list(Predicate<Region> filter, @Nullable String after, int limit) {
        return list(filter, false, after, limit);
    }

    /** {@code after} is a page's {@code next}, and stays good when that region is deleted. */
    public Page list(Predicate<Region> filter, boolean newestFirst, @Nullable String after, int limit) {
        expireDue();
        long from = after != null ? sequenceOf(after) : newestFirst ? Long.MAX_VALUE : 0;
        List<Region> found = new ArrayList<>();
        synchronized (this) {
            for (Region region : newestFirst ? catalog.madeBefore(from) : catalog.madeAfter(from)) {
                if (filter.test(region)) {
                    if (found.size() == limit) {
                        return new Page(found, found.get(limit - 1).id());
                    }
                    found.add(region);
                }
            }
        }
        return new Page(found, null);
    }

    private long sequenceOf(String id) {
        if (!NewRegion.isId(id) || !epochs.contains(NodeIdentity.epochOf(id))) {
            throw Problem.invalid(
                    "after must be the \"next\" of a page from this run of the broker, not %s.", Text.quote(id));
        }
        return NodeIdentity.sequenceOf(id);
    }

    public synchronized int count() {
        return catalog.size();
    }

    public synchronized void renew(Region region, long ttlSeconds) {
        region.checkLive();
        catalog.setExpiry(region, expiryIn(NewRegion.checkTtl(ttlSeconds)));
        record(region);
    }

    /** Lets regions outlive their owner: all of them, or none. */
    public synchronized void keep(List<Region> all) {
        all.forEach(Region::checkLive);
        all.forEach(catalog::disown);
        recorder.accept(all);
    }

    /** Nobody hears of the seal, and it does not complete, while an rkey can write to the region. */
    public CompletableFuture<Void> seal(Region region) {
        if (region.remoteAccess()) {
            region.refuseWriters();
        }
        return revokeWrites(region).thenRun(() -> region.seal(0, null));
    }

    /** Completes once no rkey can write to the region. */
    public CompletableFuture<Void> revokeWrites(Region region) {
        if (!region.remoteAccess()) {
            return CompletableFuture.completedFuture(null);
        }
        // Keys go by range, which another region must not take meanwhile.
        Hold hold = holds.take(region, new Holder("rkey", region.id(), null));
        return remoteAccess.makeReadOnly(region.range()).thenRun(hold::close);
    }

    /** A link process that cannot be ended never gives up its keys, so whoever waits for that needs a deadline. */
    public static CompletableFuture<Void> inTime(CompletableFuture<Void> keysChanged, Timers timers) {
        CompletableFuture<Void> inTime = keysChanged.copy();
        timers.deadline(inTime, KEY_CHANGE_WAIT_MS, () -> inTime.completeExceptionally(keyStillLive()));
        return inTime;
    }

    private static Problem keyStillLive() {
        return Problem.of(
                Code.LINK_FAILED,
                "A link process has not withdrawn the rkey after %d ms, so it may still work. See GET /devices.",
                KEY_CHANGE_WAIT_MS);
    }

    /** Waits for a seal's or a delete's effect on rkeys. */
    public static void awaitKeys(CompletableFuture<Void> keysChanged) {
        if (!Threads.awaitEnd(keysChanged, KEY_CHANGE_WAIT_MS)) {
            throw keyStillLive();
        }
        Futures.join(keysChanged);
    }

    /** Completes once no rkey reaches the region. */
    public CompletableFuture<Void> delete(Region region) {
        return endIf(region, "it was deleted", () -> true);
    }

    public synchronized List<Region> ownedBy(Owner owner) {
        return catalog.ownedBy(owner);
    }

    public void deleteOwnedBy(Owner owner) {
        List<Region> owned = ownedBy(owner);
        String how = "its owner, process " + owner.pid() + ", ended without keeping it";
        owned.forEach(region -> end(region, how, () -> region.owner() != null));
    }

    public void deleteAll(String how) {
        list(region -> true, null, Integer.MAX_VALUE).regions().forEach(region -> end(region, how, () -> true));
    }

    /** Lookups call this too, so that nothing is served between its deadline and the next sweep. */
    public void expireDue() {
        for (Region next = nextDue(); next != null; next = nextDue()) {
            Region due = next;
            end(due, "its ttlSeconds ran out", () -> isDue(due));
        }
    }

    private synchronized @Nullable Region nextDue() {
        Region next = catalog.nextToExpire();
        return next != null && isDue(next) ? next : null;
    }

    private boolean isDue(Region region) {
        Region.Expiry expiry = region.expiry();
        return expiry != null && clock.monotonicTime() - expiry.atNanos() >= 0;
    }

    private Region.Expiry expiryIn(long seconds) {
        return new Region.Expiry(
                clock.monotonicTime() + TimeUnit.SECONDS.toNanos(seconds),
                Instant.ofEpochMilli(clock.wallTime()).plusSeconds(seconds),
                clock);
    }

    private Region.Expiry expiryAt(Instant time) {
        long leftNanos = TimeUnit.MILLISECONDS.toNanos(time.toEpochMilli() - clock.wallTime());
        return new Region.Expiry(clock.monotonicTime() + leftNanos, time, clock);
    }

    /** Ends a region if the condition holds under the lock that guards its expiry and its owner. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void end(Region region, String how, BooleanSupplier stillWanted) {
        endIf(region, how, stillWanted);
    }

    /** A part's manifest goes first, in the same step, or another model's part could take its place under it. */
    private CompletableFuture<Void> endIf(Region region, String how, BooleanSupplier stillWanted) {
        Region manifest;
        Hold manifestUntilRevoked;
        Hold untilRevoked;
        synchronized (this) {
            if (!stillWanted.getAsBoolean() || catalog.get(region.id()) == null) {
                return CompletableFuture.completedFuture(null);
            }
            String whole = Manifests.wholeOf(region);
            manifest = whole == null || !region.ref().startsWith(whole + ":") ? null : findManifest(whole);
            manifestUntilRevoked = manifest == null ? null : remove(manifest, "its part " + region.ref() + " went");
            untilRevoked = remove(region, how);
        }
        return manifest == null
                ? announceEnd(region, untilRevoked)
                : CompletableFuture.allOf(
                        announceEnd(manifest, manifestUntilRevoked), announceEnd(region, untilRevoked));
    }

    /** Returns a hold that must last until its rkey is revoked, if it has one. */
    private @Nullable Hold remove(Region region, String how) {
        catalog.remove(region);
        Hold untilRevoked = region.remoteAccess() ? holds.take(region, new Holder("rkey", region.id(), null)) : null;
        holds.end(region, how);
        return untilRevoked;
    }

    private CompletableFuture<Void> announceEnd(Region region, @Nullable Hold untilRevoked) {
        region.tellWatchers();
        return untilRevoked == null
                ? CompletableFuture.completedFuture(null)
                : remoteAccess.revoke(region.range()).thenRun(untilRevoked::close);
    }

    private CompletableFuture<Void> revoke(boolean exposed, Range range) {
        return exposed ? remoteAccess.revoke(range) : CompletableFuture.completedFuture(null);
    }
}
