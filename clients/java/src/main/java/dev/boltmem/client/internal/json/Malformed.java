package dev.boltmem.client.internal.json;

import org.jspecify.annotations.Nullable;

/** What is wrong with a JSON document, as a clause. Whoever knows the document's name completes the message. */
public final class Malformed extends RuntimeException {
    private static final int MAX_SHOWN = 80;

    public Malformed(String clause) {
        super(clause);
    }

    /** A value as JSON, cut short. */
    public static String show(@Nullable Object value) {
        String text = JsonText.ascii(value);
        return text.length() > MAX_SHOWN ? text.substring(0, MAX_SHOWN) + "..." : text;
    }
}
