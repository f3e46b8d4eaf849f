package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The chain of SHA-256 from an identity through a prompt's tokens. Every client must give the same bytes. */
final class CacheKeys {
    static final int KEY_BYTES = 32;

    final byte[] identity;
    final int chunkTokens;

    CacheKeys(Map<String, String> fields, int chunkTokens) {
        if (chunkTokens < 1) {
            throw ApiException.invalid("chunkTokens must be at least 1, not " + chunkTokens + ".");
        }
        Map<byte[], byte[]> sorted = new TreeMap<>(Arrays::compareUnsigned);
        fields.forEach((name, value) -> sorted.put(utf8(name, name), utf8(name, value)));
        MessageDigest digest = sha256();
        addField(digest, "boltmem.cache", "1".getBytes(US_ASCII));
        addField(digest, "chunk_tokens", Integer.toString(chunkTokens).getBytes(US_ASCII));
        sorted.forEach((name, value) -> {
            addField(digest, "name", name);
            addField(digest, "text", value);
        });
        this.identity = digest.digest();
        this.chunkTokens = chunkTokens;
    }

    List<byte[]> of(int[] tokens, byte[] salt) {
        for (int index = 0; index < tokens.length; index++) {
            if (tokens[index] < 0) {
                throw ApiException.invalid("Token " + index + " is " + tokens[index] + ", but none may be negative.");
            }
        }
        MessageDigest digest = sha256();
        addField(digest, "identity", identity);
        addField(digest, "salt", salt);
        byte[] parent = digest.digest();
        List<byte[]> keys = new ArrayList<>();
        for (int chunk = 0; chunk < tokens.length / chunkTokens; chunk++) {
            ByteBuffer bytes = ByteBuffer.allocate(chunkTokens * Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
            bytes.asIntBuffer().put(tokens, chunk * chunkTokens, chunkTokens);
            addField(digest, "parent", parent);
            addField(digest, "tokens", bytes.array());
            parent = digest.digest();
            keys.add(parent);
        }
        return List.copyOf(keys);
    }

    /** Returns a copy, which the caller cannot change meanwhile. */
    static byte[] checked(byte[] key) {
        if (key.length != KEY_BYTES) {
            throw ApiException.invalid(
                    "A key has " + KEY_BYTES + " bytes, not " + key.length + ". Take it from keys().");
        }
        return key.clone();
    }

    private static byte[] utf8(String name, String text) {
        // Encoding would turn half a surrogate pair into '?', and so give two identities one hash.
        if (text == null || !UTF_8.newEncoder().canEncode(text)) {
            throw ApiException.invalid("The identity's \"" + name + "\" is null, or is not valid Unicode.");
        }
        return text.getBytes(UTF_8);
    }

    private static void addField(MessageDigest digest, String tag, byte[] data) {
        digest.update(ByteBuffer.allocate(Integer.BYTES + tag.length() + Long.BYTES)
                .putInt(tag.length())
                .put(tag.getBytes(US_ASCII))
                .putLong(data.length)
                .array());
        digest.update(data);
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException impossible) {
            throw new IllegalStateException("Every JVM has SHA-256.", impossible);
        }
    }
}
