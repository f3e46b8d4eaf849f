package dev.boltmem.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;

/** A secret that callers show. It never appears in text. */
public final class Token {
    private final byte[] secret;

    public Token(String secret) {
        this.secret = secret.getBytes(UTF_8);
    }

    /** Its time depends only on the length of what the caller sent. */
    public boolean matches(String given) {
        return MessageDigest.isEqual(given.getBytes(UTF_8), secret);
    }

    public boolean isSameAs(Token other) {
        return MessageDigest.isEqual(other.secret, secret);
    }
}
