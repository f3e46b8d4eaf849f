package dev.boltmem.cache;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.memory.Range;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holds;
import dev.boltmem.wire.Message;
import dev.boltmem.worker.CacheCalls;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The cache on the Unix socket. Pins and reservations are holds of the worker, and so end as its other holds do. */
@SuppressWarnings("ArrayRecordComponent")
public final class CacheSocketCalls implements CacheCalls {
    record LookupRequest(
            byte @Nullable [] keys,
            @Nullable Boolean snapshot,
            @Nullable Long timeoutMs,
            @Nullable Long chunkTokens) {}

    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Found(@Nullable Long hold, int first, String[] slabs, long[] offsets, long[] sizes, List<String> sources) {}

    record ReserveRequest(
            byte @Nullable [] key,
            @Nullable Long size,
            byte @Nullable [] identity,
            byte @Nullable [] parent,
            @Nullable Boolean snapshot) {}

    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Reserved(
            String outcome,
            @Nullable Long hold,
            @Nullable String slab,
            @Nullable Long offset) {}

    record CommitRequest(@Nullable Long hold) {}

    record Committed(boolean stored) {}

    private final PrefixCache cache;
    private final Holds holds;
    private final Map<Range, Reservation> reservations = new ConcurrentHashMap<>();

    public CacheSocketCalls(PrefixCache cache, Holds holds) {
        this.cache = cache;
        this.holds = holds;
    }

    @Override
    public Object serve(Message request, Worker worker) {
        return switch (request.op()) {
            case "cache.lookup" -> lookup(request.strictBody(LookupRequest.class), worker);
            case "cache.reserve" -> reserve(request.strictBody(ReserveRequest.class), worker);
            case "cache.commit" -> commit(request.strictBody(CommitRequest.class), worker);
            default -> throw Problem.invalid("Unknown operation %s.", Text.quote(request.op()));
        };
    }

    private Found lookup(LookupRequest request, Worker worker) {
        worker.checkRoomForHold();
        boolean snapshot = Objects.requireNonNullElse(request.snapshot(), false);
        List<Key> keys = Key.unpack(Problem.required("keys", request.keys()), snapshot);
        Hit hit = cache.lookup(keys, snapshot, request.timeoutMs(), request.chunkTokens());
        int count = hit.entries().size();
        String[] slabs = new String[count];
        long[] offsets = new long[count];
        long[] sizes = new long[count];
        long bytes = 0;
        for (int i = 0; i < count; i++) {
            Entry entry = hit.entries().get(i);
            slabs[i] = entry.range.slab().id();
            offsets[i] = entry.range.offset();
            sizes[i] = entry.info.size();
            bytes += sizes[i];
        }
        // One hold stands for all of them. Only its size is ever read, by GET /holds.
        Long hold = count == 0
                ? null
                : worker.add(
                        holds.external(
                                PrefixCache.HOLD_NAME, hit.entries().get(0).range, bytes, worker.holder(), hit::close),
                        Set.copyOf(Arrays.asList(slabs)));
        return new Found(hold, hit.first(), slabs, offsets, sizes, hit.sources());
    }

    private Reserved reserve(ReserveRequest request, Worker worker) {
        worker.checkRoomForHold();
        EntryInfo info = new EntryInfo(
                Key.of(
                        "key",
                        Problem.required("key", request.key()),
                        Objects.requireNonNullElse(request.snapshot(), false)),
                request.parent() == null ? null : Key.of("parent", request.parent(), false),
                request.identity() == null ? Key.NONE : Key.of("identity", request.identity(), false),
                Problem.required("size", request.size()));
        Reservation reservation = cache.reserve(info);
        String outcome = CacheMetrics.text(reservation.outcome);
        if (reservation.outcome != Reservation.Outcome.RESERVED) {
            return new Reserved(outcome, null, null, null);
        }
        Range range = reservation.range();
        reservations.put(range, reservation);
        Hold hold = holds.external(PrefixCache.HOLD_NAME, range, info.size(), worker.holder(), () -> {
            reservations.remove(range);
            reservation.close();
        });
        return new Reserved(
                outcome,
                worker.add(hold, Set.of(range.slab().id())),
                range.slab().id(),
                range.offset());
    }

    private Committed commit(CommitRequest request, Worker worker) {
        long number = Problem.required("hold", request.hold());
        Reservation reservation = reservations.get(worker.get(number).range());
        if (reservation == null) {
            throw Problem.invalid("Hold %d does not come from cache.reserve.", number);
        }
        reservation.commit();
        return new Committed(true);
    }
}
