package dev.boltmem.common;

import java.util.Objects;
import java.util.regex.Pattern;

/** Puts a user's text into a message or a log line. */
public final class Text {
    private static final int MAX_QUOTE_LENGTH = 220;
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}\\p{Cs}]");

    private Text() {}

    /** Counts as users do: a character above U+FFFF is one, though Java stores it as two. */
    public static int characters(String text) {
        return text.codePointCount(0, text.length());
    }

    /** Spells out control characters, line breaks and the invisible characters that reorder text. */
    public static String printable(String text) {
        return UNPRINTABLE
                .matcher(text)
                .replaceAll(found -> "\\\\u%04x".formatted(found.group().codePointAt(0)));
    }

    /** Quotes text, shortened and with control characters escaped, so that it cannot forge a line or a colour. */
    public static String quote(String text) {
        boolean shortened = characters(text) > MAX_QUOTE_LENGTH;
        String shown = shortened ? text.substring(0, text.offsetByCodePoints(0, MAX_QUOTE_LENGTH)) + "..." : text;
        return '"' + printable(shown) + '"';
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
