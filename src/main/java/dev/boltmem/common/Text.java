package dev.boltmem.common;

import dev.boltmem.client.Printable;
import java.util.Objects;

/** Puts a user's text into a message or a log line. */
public final class Text {
    private static final int LONGEST_QUOTE = 220;

    private Text() {}

    /** Quotes text, shortened and with control characters escaped, so that it cannot forge a line or a colour. */
    public static String quote(String text) {
        boolean shortened = text.codePointCount(0, text.length()) > LONGEST_QUOTE;
        String shown = shortened ? text.substring(0, text.offsetByCodePoints(0, LONGEST_QUOTE)) + "..." : text;
        return '"' + Printable.of(shown) + '"';
    }

    /** With a capital letter and a full stop, unless it starts with a name such as {@code ibv_reg_mr} or {@code rxe0}. */
    public static String sentence(String text) {
        String start = text.matches("(?s)[a-z]+ .*") ? Character.toUpperCase(text.charAt(0)) + text.substring(1) : text;
        return start.endsWith(".") || start.endsWith("?") ? start : start + ".";
    }

    public static String causeOf(Throwable failure) {
        return Objects.requireNonNullElse(failure.getMessage(), failure.toString());
    }
}
