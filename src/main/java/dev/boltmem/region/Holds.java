package dev.boltmem.region;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Range;
import io.micrometer.core.instrument.Clock;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Every open hold. A region's memory goes back to the allocator here, when it has ended and its last hold has. */
public final class Holds {
    @Schema(name = "Hold")
    public record View(
            String region,
            @Nullable String name,
            boolean deleted,
            long bytes,
            String kind,
            String holder,
            @Nullable Long pid,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String process,

            long ageMs) {}

    private final Allocator allocator;
    private final Clock clock;
    private final Set<Hold> open = ConcurrentHashMap.newKeySet();
    private final Map<Region, Runnable> externalOwners = new ConcurrentHashMap<>();
    private final AtomicLong drainingBytes = new AtomicLong();

    public Holds(Allocator allocator, Clock clock) {
        this.allocator = allocator;
        this.clock = clock;
    }

    /** Other holds than workers' are bounded by what takes them, and a region's first by the regions' own limit. */
    private void checkRoomFor(Holder holder, Region region) {
        if (holder.pid() != null && open.size() >= Limits.HOLDS && region.isHeld()) {
            throw Problem.of(
                    Code.LIMIT_EXCEEDED,
                    "This node has %d holds, which is the limit. Close regions that are no longer used (see GET"
                            + " /holds), or %s.",
                    Limits.HOLDS,
                    Limits.MORE_HEAP);
        }
    }

    /** Refuses a region that is gone. */
    public Hold take(Region region, Holder holder) {
        checkRoomFor(holder, region);
        region.addHold(false);
        return listed(region, holder);
    }

    /** Wraps memory that is not the allocator's as a region in no list. The callback runs after its last hold. */
    public Hold external(String name, Range range, long size, Holder holder, Runnable onFree) {
        NewRegion request = NewRegion.plain(null, Description.of(size, null, null, null), null);
        Region region = new Region(name, 0, request, range, () -> {}, unrecorded -> {});
        externalOwners.put(region, onFree);
        Hold hold = take(region, holder);
        region.end("it is " + name + " memory");
        return hold;
    }

    /** Another hold on the same region, which may have been deleted since. */
    public Hold share(Hold hold) {
        return share(hold, hold.holder());
    }

    public Hold share(Hold hold, Holder holder) {
        hold.region().addHold(true);
        return listed(hold.region(), holder);
    }

    private Hold listed(Region region, Holder holder) {
        Hold hold = new Hold(region, holder, clock.monotonicTime(), this::release);
        open.add(hold);
        return hold;
    }

    private void release(Hold hold) {
        open.remove(hold);
        if (hold.region().removeHold()) {
            free(hold.region());
        }
    }

    void end(Region region, String how) {
        drainingBytes.addAndGet(region.range().length());
        if (region.end(how)) {
            free(region);
        }
    }

    private void free(Region region) {
        Runnable externalOwner = externalOwners.remove(region);
        if (externalOwner != null) {
            externalOwner.run();
            return;
        }
        drainingBytes.addAndGet(-region.range().length());
        allocator.free(region.range());
    }

    /** Bytes of regions that are gone from the API but still held. */
    public long drainingBytes() {
        return drainingBytes.get();
    }

    public int count() {
        return open.size();
    }

    /** External memory is left out, as it is not the allocator's. */
    public List<Hold> oneForEachDrainingRegion() {
        Set<Region> seen = new HashSet<>();
        return open.stream()
                .filter(hold -> !externalOwners.containsKey(hold.region()))
                .filter(hold -> hold.region().status().gone() != null && seen.add(hold.region()))
                .toList();
    }

    /** Oldest first. */
    public List<View> list(long limit) {
        long now = clock.monotonicTime();
        return open.stream()
                .sorted(Comparator.comparingLong(Hold::sinceNanos))
                .limit(limit)
                .map(hold -> new View(
                        hold.region().id(),
                        hold.region().name(),
                        hold.region().status().gone() != null && !externalOwners.containsKey(hold.region()),
                        hold.region().size(),
                        hold.holder().kind(),
                        hold.holder().id(),
                        hold.holder().pid(),
                        hold.holder().process(),
                        TimeUnit.NANOSECONDS.toMillis(Math.max(0, now - hold.sinceNanos()))))
                .toList();
    }
}
