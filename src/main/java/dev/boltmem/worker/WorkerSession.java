package dev.boltmem.worker;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.NewRegion;
import dev.boltmem.region.Owner;
import dev.boltmem.region.Region;
import dev.boltmem.region.RegionView;
import dev.boltmem.region.RegionViews;
import dev.boltmem.region.Regions;
import dev.boltmem.wire.Message;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one worker holds and owns, and the operations that change it. One thread uses it. */
final class WorkerSession implements AutoCloseable {
    private final Owner owner;
    private final Regions regions;
    private final RegionViews views;
    private final Map<Long, Hold> holds = new HashMap<>();
    private long lastHold;

    WorkerSession(Owner owner, Regions regions, RegionViews views) {
        this.owner = owner;
        this.regions = regions;
        this.views = views;
    }

    Object serve(Message request) {
        return switch (request.op()) {
            case "create" -> create(request.strictBody(WorkerProtocol.Create.class));
            case "open" -> open(refIn(request));
            case "describe" -> views.of(holdIn(request, holds::get).region());
            case "keep" -> keep(request.strictBody(WorkerProtocol.Keep.class));
            case "release" -> done(holdIn(request, holds::remove)::close);
            case "delete" -> done(() -> Regions.awaitKeys(regions.delete(regions.get(refIn(request)))));
            case "leave" -> done(() -> regions.deleteOwnedBy(owner));
            default -> throw Problem.invalid("Unknown operation %s.", Text.quote(request.op()));
        };
    }

    private WorkerProtocol.Held create(WorkerProtocol.Create request) {
        NewRegion region = Problem.required("region", request.region())
                .checked(Objects.requireNonNullElse(request.zeroed(), true), owner);
        checkRoomForHold();
        return listed(regions.create(region, Holder.worker(owner)));
    }

    private WorkerProtocol.Held open(String ref) {
        checkRoomForHold();
        Hold hold = regions.open(ref, Holder.worker(owner));
        hold.region().countUse();
        return listed(hold);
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

    private void checkRoomForHold() {
        Limits.check("Holds of this worker", holds.size() + 1L, Limits.HOLDS_PER_WORKER);
    }

    private WorkerProtocol.Held listed(Hold hold) {
        holds.put(++lastHold, hold);
        return new WorkerProtocol.Held(lastHold, views.of(hold.region()));
    }

    private static String refIn(Message request) {
        return Problem.required(
                "region", request.strictBody(WorkerProtocol.RegionRef.class).region());
    }

    private static Hold holdIn(Message request, Function<Long, @Nullable Hold> lookup) {
        long number = Problem.required(
                "hold", request.strictBody(WorkerProtocol.HoldRef.class).hold());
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

    @Override
    public void close() {
        regions.deleteOwnedBy(owner);
        holds.values().forEach(Hold::close);
        holds.clear();
    }
}
