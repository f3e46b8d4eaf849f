package dev.boltmem.cache;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.web.openapi.Replies;
import io.swagger.v3.oas.annotations.media.ArraySchema;
import io.swagger.v3.oas.annotations.media.Content;
import io.swagger.v3.oas.annotations.media.ExampleObject;
import io.swagger.v3.oas.annotations.media.Schema;
import io.swagger.v3.oas.annotations.responses.ApiResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The cache for curl and for clients on other machines. Lookups, uploads and downloads each keep a server thread. */
@RestController
@RequestMapping("/cache")
class CacheController {
    @Schema(name = "CacheLookup", requiredProperties = "keys")
    record LookupRequest(
            @ArraySchema(schema = @Schema(pattern = KEY)) @Nullable
            List<String> keys,

            @Nullable Boolean snapshot,
            @Schema(minimum = "0") @Nullable Long timeoutMs,
            @Schema(minimum = "1") @Nullable Long chunkTokens,
            @Schema(minimum = "0") @Nullable Long pinMs) {}

    @Schema(name = "CacheEntry")
    record EntryView(String key, long size, String source) {}

    @Schema(name = "CacheHit")
    record HitView(int first, List<EntryView> entries) {}

    @Schema(name = "CachePut")
    record PutView(boolean stored, String outcome) {}

    private static final String KEY = "^[0-9a-fA-F]{64}$";
    private static final int MAX_CALLS = 256;
    private static final int MAX_PINNED_HITS = 8192;
    private static final int CHUNK_BYTES = 64 << 10;
    private static final long DEFAULT_PIN_MS = 10_000;
    private static final long MAX_PIN_MS = 60_000;

    private final Semaphore calls = new Semaphore(MAX_CALLS);
    private final Semaphore pinnedHits = new Semaphore(MAX_PINNED_HITS);
    private final PrefixCache cache;
    private final NodeIdentity self;
    private final Timers timers;

    CacheController(PrefixCache cache, NodeIdentity self, Timers timers) {
        this.cache = cache;
        this.self = self;
        this.timers = timers;
    }

    @GetMapping
    CacheView getCache() {
        return cache.view(self.name());
    }

    @DeleteMapping
    @Replies(type = PrefixCache.Cleared.class, errors = "condition_not_met")
    Object clearCache(
            @RequestParam(required = false) @Schema(pattern = KEY) @Nullable String identity,
            @RequestParam(defaultValue = "false") boolean everywhere) {
        return Futures.reply(cache.clear(optionalKey("identity", identity), everywhere));
    }

    @PostMapping("/lookup")
    HitView lookUpCache(@RequestBody LookupRequest request) {
        boolean snapshot = Objects.requireNonNullElse(request.snapshot(), false);
        List<Key> keys = Problem.required("keys", request.keys()).stream()
                .map(key -> Key.ofHex("keys[]", Problem.required("keys[]", key), snapshot))
                .toList();
        long pinMs = Limits.checkBetween(
                "pinMs", Objects.requireNonNullElse(request.pinMs(), DEFAULT_PIN_MS), 0, MAX_PIN_MS);
        enter();
        try {
            Hit hit = cache.lookup(keys, snapshot, request.timeoutMs(), request.chunkTokens());
            closeLater(hit, hit.entries().isEmpty() ? 0 : pinMs);
            return new HitView(
                    hit.first(),
                    IntStream.range(0, hit.entries().size())
                            .mapToObj(i ->
                                    viewOf(hit.entries().get(i), hit.sources().get(i)))
                            .toList());
        } finally {
            calls.release();
        }
    }

    private static EntryView viewOf(Entry entry, String source) {
        return new EntryView(entry.key().hex(), entry.info.size(), source);
    }

    private void closeLater(Hit hit, long pinMs) {
        if (pinMs == 0) {
            hit.close();
        } else if (pinnedHits.tryAcquire()) {
            timers.after(pinMs, () -> {
                hit.close();
                pinnedHits.release();
            });
        } else {
            hit.close();
            throw Problem.of(
                    Code.LIMIT_EXCEEDED, "%d hits are pinned, which is the limit. Lower pinMs.", MAX_PINNED_HITS);
        }
    }

    @PutMapping("/entries/{key}")
    @io.swagger.v3.oas.annotations.parameters.RequestBody(
            required = true,
            content = {
                @Content(
                        mediaType = "application/octet-stream",
                        schema = @Schema(type = "string", format = "binary", minLength = 1)),
                @Content(
                        mediaType = "text/plain",
                        schema = @Schema(type = "string", minLength = 1),
                        examples = @ExampleObject(name = "Five bytes", value = "hello"))
            })
    PutView putCacheEntry(
            @PathVariable @Schema(pattern = KEY) String key,
            @RequestParam(required = false) @Schema(pattern = KEY) @Nullable String parent,
            @RequestParam(required = false) @Schema(pattern = KEY) @Nullable String identity,
            @RequestParam(defaultValue = "false") boolean snapshot,
            HttpServletRequest request) {
        long size = request.getContentLengthLong();
        if (size < 0) {
            throw Problem.invalid("An entry needs a Content-Length, since its memory is reserved before it is read.");
        }
        EntryInfo info = new EntryInfo(
                Key.ofHex("key", key, snapshot),
                optionalKey("parent", parent),
                Objects.requireNonNullElse(optionalKey("identity", identity), Key.NONE),
                size);
        enter();
        try (Reservation reservation = cache.reserve(info)) {
            if (reservation.outcome != Reservation.Outcome.RESERVED) {
                return new PutView(
                        reservation.outcome == Reservation.Outcome.PRESENT, CacheMetrics.text(reservation.outcome));
            }
            receive(request, reservation.range().address(), size);
            reservation.commit();
            return new PutView(true, "stored");
        } finally {
            calls.release();
        }
    }

    private static void receive(HttpServletRequest request, long address, long size) {
        byte[] chunk = new byte[CHUNK_BYTES];
        for (long done = 0; done < size; done += CHUNK_BYTES) {
            int count = (int) Math.min(CHUNK_BYTES, size - done);
            try {
                new DataInputStream(request.getInputStream()).readFully(chunk, 0, count);
            } catch (IOException cut) {
                throw Problem.invalid("The body ended before its Content-Length of %d. Nothing was stored.", size);
            }
            RawMemory.view(address + done, count).put(chunk, 0, count);
        }
    }

    @GetMapping("/entries/{key}")
    @ApiResponse(responseCode = "200", description = "The entry's bytes.")
    @Replies(type = byte[].class, errors = "not_found")
    void readCacheEntry(
            @PathVariable @Schema(pattern = KEY) String key,
            @RequestParam(defaultValue = "false") boolean snapshot,
            HttpServletResponse response)
            throws IOException {
        Key wanted = Key.ofHex("key", key, snapshot);
        enter();
        try (Hit hit = cache.open(wanted)) {
            if (hit.entries().isEmpty()) {
                throw Problem.of(
                        Code.NOT_FOUND, "The cache cannot give this entry. It was never put, or has been evicted.");
            }
            Entry entry = hit.entries().get(0);
            response.setContentType(MediaType.APPLICATION_OCTET_STREAM_VALUE);
            response.setContentLengthLong(entry.info.size());
            byte[] chunk = new byte[CHUNK_BYTES];
            for (long done = 0; done < entry.info.size(); done += CHUNK_BYTES) {
                int count = (int) Math.min(CHUNK_BYTES, entry.info.size() - done);
                RawMemory.view(entry.range.address() + done, count).get(chunk, 0, count);
                response.getOutputStream().write(chunk, 0, count);
            }
        } finally {
            calls.release();
        }
    }

    private static @Nullable Key optionalKey(String field, @Nullable String hex) {
        return hex == null ? null : Key.ofHex(field, hex, false);
    }

    private void enter() {
        if (!calls.tryAcquire()) {
            throw Problem.of(
                    Code.LIMIT_EXCEEDED, "%d calls to the cache are running over HTTP, which is the limit.", MAX_CALLS);
        }
    }
}
