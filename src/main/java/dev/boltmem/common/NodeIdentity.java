package dev.boltmem.common;

import java.security.SecureRandom;
import java.time.Instant;
import java.util.HexFormat;

/** This broker: its name, and an epoch that no other start of any broker shares. */
public record NodeIdentity(String name, String epoch) {
    public static NodeIdentity startingNow(String name) {
        String random = HexFormat.of().toHexDigits(new SecureRandom().nextInt());
        return new NodeIdentity(name, Long.toString(Instant.now().getEpochSecond(), 36) + random);
    }

    /** An id such as {@code r_EPOCH_7}. The epoch keeps an old id from ever naming new memory. */
    public String id(char kind, long sequence) {
        return kind + "_" + epoch + "_" + sequence;
    }
}
