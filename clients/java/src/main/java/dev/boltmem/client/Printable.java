package dev.boltmem.client;

/** Other users write labels and failure reasons, which must not act on a terminal or forge a line of a log. */
public final class Printable {
    private Printable() {}

    /** Spells out control characters, line breaks and the invisible characters that reorder text. */
    public static String of(String text) {
        StringBuilder safe = new StringBuilder();
        for (int i = 0; i < text.length(); i = text.offsetByCodePoints(i, 1)) {
            int next = text.codePointAt(i);
            switch (Character.getType(next)) {
                case Character.CONTROL,
                        Character.FORMAT,
                        Character.LINE_SEPARATOR,
                        Character.PARAGRAPH_SEPARATOR,
                        Character.SURROGATE -> safe.append(String.format("\\u%04x", next));
                default -> safe.appendCodePoint(next);
            }
        }
        return safe.toString();
    }
}
