package dev.boltmem.client.internal.json;

/** Counts and cuts text in code points, as the broker and Python do. Half of a surrogate pair is no valid JSON text. */
public final class Characters {
    private Characters() {}

    public static int count(String text) {
        return text.codePointCount(0, text.length());
    }

    public static String first(String text, int max) {
        return text.substring(0, text.offsetByCodePoints(0, Math.min(max, count(text))));
    }

    public static String last(String text, int max) {
        return text.substring(text.offsetByCodePoints(0, Math.max(0, count(text) - max)));
    }
}
