package dev.boltmem.worker;

import dev.boltmem.common.Limits;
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
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one worker holds and owns, and the operations that change it. One thread uses it. */
final class WorkerSession implements CacheCalls.Worker {
    private final Owner owner;
    private final Regions regions;
    private final RegionViews views;
    private final CacheCalls cache;
    private final Map<Long, Hold> holds = new HashMap<>();
    private final ManifestsRead manifests;
    private long lastHold;

    WorkerSession(Owner owner, Regions regions, RegionViews views, CacheCalls cache) {
        this.cache = cache;
        this.owner = owner;
        this.regions = regions;
        this.views = views;
        manifests = new ManifestsRead(regions);
    }

    Object serve(Message request) {
        if (request.op().startsWith("cache.")) {
            return cache.serve(request, this);
        }
        return switch (request.op()) {
            case "create" -> create(request.strictBody(WorkerProtocol.Create.class));
            case "open" -> open(refIn(request));
            case "describe" -> views.of(holdIn(request, holds::get).region());
            case "keep" -> keep(request.strictBody(WorkerProtocol.Keep.class));
            case "release" -> done(holdIn(request, holds::remove)::close);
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
        return Holder.worker(owner);
    }

    @Override
    public void checkRoomForHold() {
        Limits.check("Holds of this worker", holds.size() + 1L, Limits.HOLDS_PER_WORKER);
    }

    @Override
    public long add(Hold hold) {
        holds.put(++lastHold, hold);
        return lastHold;
    }

    @Override
    public Hold get(long number) {
        return found(number, holds::get);
    }

    private WorkerProtocol.Held listed(Hold hold) {
        return new WorkerProtocol.Held(add(hold), views.of(hold.region()));
    }

    private static String refIn(Message request) {
        return Problem.required(
                "region", request.strictBody(WorkerProtocol.RegionRef.class).region());
    }

    private static Hold holdIn(Message request, Function<Long, @Nullable Hold> lookup) {
        return found(
                Problem.required(
                        "hold", request.strictBody(WorkerProtocol.HoldRef.class).hold()),
                lookup);
    }

    private static Hold found(long number, Function<Long, @Nullable Hold> lookup) {
        Hold hold = lookup.apply(number);
        if (hold == null) {
            throw Problem.invalid("This connection has no hold %d.", number);
        }
        return hold;
    }

    private static Message.Empty done(Runnable work) {
        work.run();
        return Message.EMPTY;
    }

    void shareWithChild(Descriptor pipe, ForkedChildren children) {
        children.add(pipe, owner, holds.values());
    }

    void deleteOwned() {
        regions.deleteOwnedBy(owner);
    }

    void releaseAll() {
        holds.values().forEach(Hold::close);
        holds.clear();
    }
}
