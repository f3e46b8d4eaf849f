package dev.boltmem.client;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The cluster's cache of prompt prefixes, for one identity. Any number of threads may use it.
 *
 * <p>A broker that is dead, frozen or has no cache makes a lookup miss and a put return false, and one that comes back
 * is used again. Only bad arguments and a closed {@link Broker} throw.
 */
public final class PrefixCache {
    /** What a ByteBuffer holds. A hit ends before a larger entry, which another client may have put. */
    static final int MAX_ENTRY_BYTES = Integer.MAX_VALUE - 8;

    private static final int MAX_KEYS = 16_384;
    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration MAX_TIMEOUT = Duration.ofMinutes(10);

    private final CacheConnections connections;
    private final CacheKeys chain;

    PrefixCache(CacheConnections connections, CacheKeys chain) {
        this.connections = connections;
        this.chain = chain;
    }

    /** The identity's hash in hex, as {@code boltmem cache} shows it. */
    public String identity() {
        return HexFormat.of().formatHex(chain.identity);
    }

    public int chunkTokens() {
        return chain.chunkTokens;
    }

    public List<byte[]> keys(int[] tokens) {
        return keys(tokens, new byte[0]);
    }

    /** One key for each whole chunk, which covers all that is before it. Prompts with different salts share none. */
    public List<byte[]> keys(int[] tokens, byte[] salt) {
        return chain.of(tokens, salt);
    }

    public CacheHit lookup(List<byte[]> keys) {
        return lookup(keys, DEFAULT_TIMEOUT);
    }

    /** The longest run of entries from the first key on. After the timeout, it gives what has come from disk and peers. */
    public CacheHit lookup(List<byte[]> keys, Duration timeout) {
        return find(keys, false, timeout);
    }

    public CacheHit lookupSnapshot(List<byte[]> keys) {
        return lookupSnapshot(keys, DEFAULT_TIMEOUT);
    }

    /** The snapshot under the last of the keys that has one, if any. */
    public CacheHit lookupSnapshot(List<byte[]> keys, Duration timeout) {
        return find(keys, true, timeout);
    }

    /**
     * Stores what remains of the buffer, whose position does not move. The parent is the key before this one, or null for
     * a prompt's first. Returns whether the broker has the entry now.
     */
    public boolean put(byte[] key, ByteBuffer bytes, byte @Nullable [] parent) {
        try (CacheReservation reservation = reserve(key, bytes.remaining(), parent)) {
            return reservation.commit(bytes.slice());
        }
    }

    /** A snapshot needs no entry before it, and is not the same entry as an ordinary one under its key. */
    public boolean putSnapshot(byte[] key, ByteBuffer bytes) {
        try (CacheReservation reservation = reserveSnapshot(key, bytes.remaining())) {
            return reservation.commit(bytes.slice());
        }
    }

    /** Like {@link #put}, but the caller fills the entry in place. */
    public CacheReservation reserve(byte[] key, int size, byte @Nullable [] parent) {
        return new CacheReservation(connections, new NewEntry(chain.identity, key, size, parent, false));
    }

    public CacheReservation reserveSnapshot(byte[] key, int size) {
        return new CacheReservation(connections, new NewEntry(chain.identity, key, size, null, true));
    }

    /** {@link Broker#clearCache} for this identity. Unlike the other calls, it throws if the broker fails. */
    public JsonObject clear(boolean everywhere) {
        try (Broker broker = connections.connectPatiently()) {
            return broker.clearCache(identity(), everywhere);
        }
    }

    @Override
    public String toString() {
        return "PrefixCache " + identity() + ", in chunks of " + chunkTokens() + " tokens";
    }

    private CacheHit find(List<byte[]> given, boolean snapshot, Duration timeout) {
        if (timeout.isNegative() || timeout.compareTo(MAX_TIMEOUT) > 0) {
            throw ApiException.invalid("A lookup's timeout must be from zero to 10 minutes, not " + timeout + ".");
        }
        if (given.size() > MAX_KEYS) {
            throw ApiException.of(
                    "limit_exceeded", 413, "The lookup has " + given.size() + " keys; the limit is " + MAX_KEYS + ".");
        }
        List<byte[]> keys = given.stream().map(CacheKeys::checked).toList();
        JsonObject options = JsonObject.EMPTY.with("snapshot", snapshot).with("chunkTokens", chunkTokens());
        Client client = keys.isEmpty() ? null : connections.take();
        if (client == null) {
            return CacheHit.miss();
        }
        try {
            return connections
                    .attempt(() -> client.isLocal()
                            ? SocketCache.lookup(client.session(), keys, options, timeout)
                            : HttpCache.lookup(client.http(), keys, options, timeout))
                    .orElseGet(CacheHit::miss);
        } finally {
            connections.putBack(client);
        }
    }
}
