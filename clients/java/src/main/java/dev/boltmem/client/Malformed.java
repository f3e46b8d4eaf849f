package dev.boltmem.client;

import org.jspecify.annotations.Nullable;

/** What is wrong with a JSON document, as a clause. Whoever knows the document's name completes the message. */
final class Malformed extends RuntimeException {
    private static final int MOST_SHOWN = 80;

    Malformed(String clause) {
        super(clause);
    }

    /** A value as JSON, cut short. */
    static String show(@Nullable Object value) {
        String text = JsonWriter.ascii(value);
        return text.length() > MOST_SHOWN ? text.substring(0, MOST_SHOWN) + "..." : text;
    }
}
