package dev.boltmem.client;

import dev.boltmem.client.internal.session.Hold;
import dev.boltmem.client.internal.session.Session;
import dev.boltmem.client.internal.session.Windows;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.IntStream;

/** The prefix cache's ops on the Unix socket. */
final class SocketCache {
    private static final Base64.Encoder BASE64 = Base64.getEncoder();

    private SocketCache() {}

    static CacheHit lookup(Session session, List<byte[]> keys, JsonObject options, Duration timeout) {
        ByteBuffer joined = ByteBuffer.allocate(keys.size() * CacheKeys.KEY_BYTES);
        keys.forEach(joined::put);
        JsonObject request =
                options.with("keys", BASE64.encodeToString(joined.array())).with("timeoutMs", timeout.toMillis());
        Session.Pinned pinned = session.pin("cache.lookup", request, timeout, SocketCache::places);
        if (pinned.hold() == null) {
            return CacheHit.miss();
        }
        EntryMemory memory = new EntryMemory(pinned.hold());
        int first = (int) pinned.reply().number("first");
        List<Long> sizes = pinned.reply().numbers("sizes");
        List<String> sources = pinned.reply().strings("sources");
        List<CacheEntry> entries = new ArrayList<>();
        for (int i = 0; i < sizes.size() && sizes.get(i) <= PrefixCache.MAX_ENTRY_BYTES; i++) {
            entries.add(
                    new CacheEntry(memory, i, keys.get(first + i), sizes.get(i).intValue(), sources.get(i)));
        }
        return new CacheHit(memory, first, entries);
    }

    private static List<Hold.Place> places(JsonObject reply) {
        List<String> slabs = reply.strings("slabs");
        List<Long> offsets = reply.numbers("offsets");
        return IntStream.range(0, slabs.size())
                .mapToObj(i -> new Hold.Place(slabs.get(i), offsets.get(i)))
                .toList();
    }

    /** The reply has the {@code outcome}, and comes with a hold if that is {@code reserved}. */
    static Session.Pinned reserve(Session session, NewEntry entry) {
        JsonObject request = JsonObject.EMPTY
                .with("key", BASE64.encodeToString(entry.key))
                .with("size", entry.size)
                .with("identity", BASE64.encodeToString(entry.identity))
                .with("parent", entry.parent == null ? null : BASE64.encodeToString(entry.parent))
                .with("snapshot", entry.snapshot);
        boolean hadWindows = Windows.anyOpen();
        Session.Pinned pinned = reserve(session, request);
        if (hadWindows && pinned.reply().text("outcome").equals("no_room")) {
            Windows.reclaim();
            return reserve(session, request);
        }
        return pinned;
    }

    private static Session.Pinned reserve(Session session, JsonObject request) {
        return session.pin(
                "cache.reserve",
                request,
                Duration.ZERO,
                reply -> List.of(new Hold.Place(reply.text("slab"), reply.number("offset"))));
    }

    static boolean commit(Hold hold) {
        return hold.ask("cache.commit").flag("stored");
    }
}
