package dev.boltmem.common;

import java.security.SecureRandom;
import java.time.Instant;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** This broker: its name, and an epoch that no other start of any broker shares. */
public record NodeIdentity(String name, String epoch) {
    private static final Pattern ID = Pattern.compile("[a-z]_([^_]+)_(\\d{1,18})");

    public static NodeIdentity startingNow(String name) {
        String random = HexFormat.of().toHexDigits(new SecureRandom().nextInt());
        return new NodeIdentity(name, Long.toString(Instant.now().getEpochSecond(), 36) + random);
    }

    /** An id such as {@code r_EPOCH_7}. The epoch keeps an old id from ever naming new memory. */
    public String id(char kind, long sequence) {
        return kind + "_" + epoch + "_" + sequence;
    }

    /** Empty if the text is not an id. */
    public static String epochOf(String id) {
        Matcher parts = ID.matcher(id);
        return parts.matches() ? parts.group(1) : "";
    }

    /** 0 if the text is not an id. */
    public static long sequenceOf(String id) {
        Matcher parts = ID.matcher(id);
        return parts.matches() ? Long.parseLong(parts.group(2)) : 0;
    }
}
