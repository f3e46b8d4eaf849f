package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.http.Http;
import dev.boltmem.client.internal.http.HttpExchange;
import dev.boltmem.client.internal.http.Target;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The prefix cache's calls over REST. A lookup downloads its entries at once, so the broker need not pin them. */
final class HttpCache {
    /** More would pass the broker's limit on a request's body. */
    private static final int MAX_KEYS = 3_800;

    private static final HexFormat HEX = HexFormat.of();

    /** The entries that the broker has, from the key at the index {@code first} on. */
    private record Found(int first, List<JsonObject> entries) {}

    private HttpCache() {}

    static CacheHit lookup(Http http, List<byte[]> keys, JsonObject options, Duration timeout) {
        Deadline answerBy = Deadline.after(timeout);
        Deadline downloadBy = Deadline.after(timeout.plus(CacheConnections.PATIENCE));
        boolean snapshot = options.flag("snapshot");
        Found found = snapshot ? findSnapshot(http, keys, options, answerBy) : findRun(http, keys, options, answerBy);
        List<ByteBuffer> downloads = new ArrayList<>();
        EntryMemory memory = new EntryMemory(downloads);
        List<CacheEntry> entries = new ArrayList<>();
        for (JsonObject entry : found.entries()) {
            byte[] key = keys.get(found.first() + entries.size());
            ByteBuffer bytes = download(http, entry(key, snapshot), downloadBy);
            if (bytes == null) {
                break;
            }
            downloads.add(bytes);
            entries.add(new CacheEntry(memory, entries.size(), key, bytes.capacity(), entry.text("source")));
        }
        return new CacheHit(memory, found.first(), entries);
    }

    private static Found findRun(Http http, List<byte[]> keys, JsonObject options, Deadline deadline) {
        List<JsonObject> entries = new ArrayList<>();
        for (int start = 0; start < keys.size() && entries.size() == start; start += MAX_KEYS) {
            List<byte[]> some = keys.subList(start, Math.min(start + MAX_KEYS, keys.size()));
            entries.addAll(ask(http, some, options, deadline).objects("entries"));
        }
        return new Found(0, entries);
    }

    private static Found findSnapshot(Http http, List<byte[]> keys, JsonObject options, Deadline deadline) {
        for (int end = keys.size(); end > 0; end -= MAX_KEYS) {
            int start = Math.max(0, end - MAX_KEYS);
            JsonObject reply = ask(http, keys.subList(start, end), options, deadline);
            if (!reply.objects("entries").isEmpty()) {
                return new Found(start + (int) reply.number("first"), reply.objects("entries"));
            }
        }
        return new Found(0, List.of());
    }

    private static JsonObject ask(Http http, List<byte[]> keys, JsonObject options, Deadline deadline) {
        int timeoutMs = (int) deadline.leftMs();
        JsonObject body = options.with("keys", keys.stream().map(HEX::formatHex).toList())
                .with("timeoutMs", timeoutMs)
                .with("pinMs", 0);
        return http.call("POST", new Target("/cache/lookup", timeoutMs), body);
    }

    /** Returns null if the entry has gone meanwhile or does not arrive, which leaves those before it as a hit. */
    private static @Nullable ByteBuffer download(Http http, Target target, Deadline deadline) {
        try (HttpExchange exchange = http.start("GET", target, "", 0)) {
            exchange.expectSuccess();
            long size = exchange.response().length();
            if (size < 1 || size > PrefixCache.MAX_ENTRY_BYTES) {
                return null;
            }
            ByteBuffer bytes = ByteBuffer.allocate((int) size);
            byte[] piece = RegionBytes.pieceFor(size);
            while (bytes.hasRemaining() && !deadline.passed()) {
                int count = Math.min(piece.length, bytes.remaining());
                exchange.fill(piece, count);
                bytes.put(piece, 0, count);
            }
            return bytes.hasRemaining() ? null : bytes.flip();
        } catch (BoltmemException fault) {
            return null;
        }
    }

    /** Sends what remains of the buffer, and returns whether the broker has the entry now. */
    static boolean upload(Http http, NewEntry entry, ByteBuffer bytes) {
        Target target = entry(entry.key, entry.snapshot)
                .with("identity", HEX.formatHex(entry.identity))
                .with("parent", entry.parent == null ? null : HEX.formatHex(entry.parent));
        try (HttpExchange exchange = http.start("PUT", target, StreamedBytes.BYTES_TYPE, entry.size)) {
            byte[] piece = RegionBytes.pieceFor(entry.size);
            while (bytes.hasRemaining()) {
                int count = Math.min(piece.length, bytes.remaining());
                bytes.get(piece, 0, count);
                if (!exchange.send(piece, count)) {
                    break;
                }
            }
            exchange.expectSuccess();
            return exchange.json().flag("stored");
        }
    }

    private static Target entry(byte[] key, boolean snapshot) {
        return Target.of("/cache/entries/" + HEX.formatHex(key)).with("snapshot", snapshot ? true : null);
    }
}
