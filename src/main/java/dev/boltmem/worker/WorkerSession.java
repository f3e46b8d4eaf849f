package dev.boltmem.worker;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.NewRegion;
import dev.boltmem.region.Owner;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.view.RegionView;
import dev.boltmem.region.view.RegionViews;
import dev.boltmem.wire.Message;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** What one worker holds and owns, and the operations that change it. One thread uses it. */
final class WorkerSession implements CacheCalls.Worker {
    private final Owner owner;
    private final Holder holder;
    private final Regions regions;
    private final RegionViews views;
    private final CacheCalls cache;
    private final Map<Long, Hold> holds = new HashMap<>();
    private final Map<Long, Set<String>> slabsByHold = new HashMap<>();
    private final Map<String, Integer> holdsBySlab = new HashMap<>();
    private final ConnectionRecorder recorder;
    private final ManifestsRead manifests;
    private long lastLostHold;
    private long lastHold;

    WorkerSession(Owner owner, Regions regions, RegionViews views, CacheCalls cache, ConnectionRecorder recorder) {
        this.recorder = recorder;
        this.cache = cache;
        this.owner = owner;
        holder = Holder.worker(owner);
        this.regions = regions;
        this.views = views;
        manifests = new ManifestsRead(regions);
    }

    Owner owner() {
        return owner;
    }

    /** The ids of those in which it has holds. The set changes with them. */
    Set<String> slabs() {
        return holdsBySlab.keySet();
    }

    Object serve(Message request) {
        if (request.op().startsWith("cache.")) {
            return cache.serve(request, this);
        }
        return switch (request.op()) {
            case "create" -> create(request.strictBody(WorkerProtocol.Create.class));
            case "open" -> open(refIn(request));
            case "describe" -> views.of(get(numberIn(request)).region());
            case "keep" -> keep(request.strictBody(WorkerProtocol.Keep.class));
            case "release" -> done(() -> release(numberIn(request)));
            case "resume" -> done(() -> resume(request.body(WorkerProtocol.Resume.class)));
            case "delete" -> done(() -> delete(regions.get(refIn(request))));
            case "leave" -> done(this::deleteOwned);
            default -> throw Problem.invalid("Unknown operation %s.", Text.quote(request.op()));
        };
    }

    private WorkerProtocol.Held create(WorkerProtocol.Create request) {
        NewRegion region = Problem.required("region", request.region())
                .checked(Objects.requireNonNullElse(request.zeroed(), true), owner);
        checkRoomForHold();
        Hold hold = regions.create(region, holder());
        manifests.forget(hold.region());
        return listed(hold);
    }

    private WorkerProtocol.Held open(String ref) {
        checkRoomForHold();
        Hold hold = regions.open(ref, holder());
        try {
            manifests.opening(hold.region());
        } catch (Problem replaced) {
            hold.close();
            throw replaced;
        }
        hold.region().countUse();
        return listed(hold);
    }

    /** A worker with many holds declares them in several requests. */
    private void resume(WorkerProtocol.Resume request) {
        Limits.check("Holds of this worker", holds.size() + request.holds().size(), Limits.HOLDS_PER_WORKER);
        Limits.checkBetween("lastHold", request.lastHold(), 0, Long.MAX_VALUE / 2);
        lastHold = Math.max(lastHold, request.lastHold());
        request.holds().forEach((number, region) -> {
            Limits.checkBetween("A hold's number", number, 1, lastHold);
            if (!holds.containsKey(number)) {
                holdAgain(number, region);
            }
        });
        long lastKnown = request.lastCreated() == null ? 0 : NodeIdentity.sequenceOf(request.lastCreated());
        for (Region owned : regions.ownedBy(owner)) {
            if (NodeIdentity.epochOf(owned.id()).equals(request.epoch()) && owned.sequence() > lastKnown) {
                regions.end(owned, "its create was never answered", () -> true);
            }
        }
    }

    private void holdAgain(long number, String regionId) {
        Hold hold = recorder.holdAgain(regionId, holder());
        if (hold == null) {
            lastLostHold = Math.max(lastLostHold, number);
        } else {
            list(number, hold, slabOf(hold));
        }
    }

    private static Set<String> slabOf(Hold hold) {
        return Set.of(hold.range().slab().id());
    }

    private void list(long number, Hold hold, Set<String> slabIds) {
        holds.put(number, hold);
        slabsByHold.put(number, slabIds);
        slabIds.forEach(slab -> holdsBySlab.merge(slab, 1, Integer::sum));
    }

    private void release(long number) {
        get(number).close();
        holds.remove(number);
        for (String slab : Objects.requireNonNull(slabsByHold.remove(number))) {
            holdsBySlab.computeIfPresent(slab, (same, count) -> count == 1 ? null : count - 1);
        }
    }

    private void delete(Region region) {
        manifests.forget(region);
        Regions.awaitKeys(regions.delete(region));
    }

    private RegionView keep(WorkerProtocol.Keep request) {
        List<Region> all = Stream.concat(
                        Stream.of(Problem.required("region", request.region())),
                        request.with() == null ? Stream.empty() : request.with().stream())
                .map(ref -> regions.get(Problem.required("with[]", ref)))
                .toList();
        regions.keep(all);
        return views.of(all.get(0));
    }

    @Override
    public Holder holder() {
        return holder;
    }

    @Override
    public void checkRoomForHold() {
        Limits.check("Holds of this worker", holds.size() + 1L, Limits.HOLDS_PER_WORKER);
    }

    @Override
    public long add(Hold hold, Set<String> slabIds) {
        list(++lastHold, hold, slabIds);
        return lastHold;
    }

    @Override
    public Hold get(long number) {
        Hold hold = holds.get(number);
        if (hold == null) {
            throw number > 0 && number <= lastLostHold
                    ? Problem.of(Code.REGION_GONE, "The region is gone: it was not kept when the broker restarted.")
                    : Problem.invalid("This connection has no hold %d.", number);
        }
        return hold;
    }

    private WorkerProtocol.Held listed(Hold hold) {
        return new WorkerProtocol.Held(add(hold, slabOf(hold)), views.of(hold.region()));
    }

    private static String refIn(Message request) {
        return Problem.required(
                "region", request.strictBody(WorkerProtocol.RegionRef.class).region());
    }

    private static long numberIn(Message request) {
        return Problem.required(
                "hold", request.strictBody(WorkerProtocol.HoldRef.class).hold());
    }

    private static Message.Empty done(Runnable work) {
        work.run();
        return Message.EMPTY;
    }

    void shareWithChild(Descriptor pipe, ForkedChildren children) {
        children.add(pipe, owner, holder.child(), holds.values(), slabs());
    }

    void deleteOwned() {
        regions.deleteOwnedBy(owner);
    }

    void releaseAll() {
        holds.values().forEach(Hold::close);
        holds.clear();
    }
}
