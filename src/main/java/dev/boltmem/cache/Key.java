package dev.boltmem.cache;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;

/** 32 bytes that name an entry or an identity. A snapshot and an ordinary entry may have the same bytes. */
record Key(long a, long b, long c, long d, boolean snapshot) {
    static final int BYTES = 32;
    /** The identity of an entry that was put without one. */
    static final Key NONE = new Key(0, 0, 0, 0, false);

    private static final String SNAPSHOT_SUFFIX = ".snapshot";
    private static final Pattern HEX = Pattern.compile("[0-9a-fA-F]{64}");

    static Key read(ByteBuffer from, boolean snapshot) {
        return new Key(from.getLong(), from.getLong(), from.getLong(), from.getLong(), snapshot);
    }

    static Key of(String field, byte[] bytes, boolean snapshot) {
        if (bytes.length != BYTES) {
            throw Problem.invalid("%s must have %d bytes, not %d.", field, BYTES, bytes.length);
        }
        return read(ByteBuffer.wrap(bytes), snapshot);
    }

    static Key ofHex(String field, String hex, boolean snapshot) {
        if (!HEX.matcher(hex).matches()) {
            throw Problem.invalid("%s must be 64 hexadecimal digits, not %s.", field, Text.quote(hex));
        }
        return of(field, HexFormat.of().parseHex(hex), snapshot);
    }

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    static Key parse(String text) {
        boolean snapshot = text.endsWith(SNAPSHOT_SUFFIX);
        return ofHex("A key", snapshot ? text.substring(0, text.length() - SNAPSHOT_SUFFIX.length()) : text, snapshot);
    }

    static List<Key> unpack(byte[] packed, boolean snapshot) {
        if (packed.length % BYTES != 0) {
            throw Problem.invalid("keys has %d bytes, which is not a multiple of %d.", packed.length, BYTES);
        }
        Limits.check("Keys in a lookup", packed.length / BYTES, Limits.CACHE_KEYS);
        List<Key> keys = new ArrayList<>(packed.length / BYTES);
        for (ByteBuffer rest = ByteBuffer.wrap(packed); rest.hasRemaining(); ) {
            keys.add(read(rest, snapshot));
        }
        return keys;
    }

    static byte[] pack(List<Key> keys) {
        ByteBuffer packed = ByteBuffer.allocate(keys.size() * BYTES);
        keys.forEach(key -> key.write(packed));
        return packed.array();
    }

    void write(ByteBuffer to) {
        to.putLong(a).putLong(b).putLong(c).putLong(d);
    }

    String hex() {
        return HexFormat.of().formatHex(pack(List.of(this)));
    }

    /** The form in file names and between peers. */
    @JsonValue
    String text() {
        return snapshot ? hex() + SNAPSHOT_SUFFIX : hex();
    }

    /** A key confirms a guess at a prompt, so it stays out of logs. */
    @Override
    public String toString() {
        return "a key";
    }
}
