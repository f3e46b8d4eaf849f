package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads JSON. A library would be the artifact's largest dependency, and slow each command's start. */
final class JsonReader {
    private static final int MAX_DEPTH = 64;
    /** Converting a number takes time that grows with the square of its length. */
    private static final int MAX_NUMBER_LENGTH = 1000;

    private static final Pattern NUMBER = Pattern.compile("-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][+-]?[0-9]+)?");

    private final String text;
    private final boolean strict;
    private int position;

    private JsonReader(String text, boolean strict) {
        this.text = text;
        this.strict = strict;
    }

    /** For the broker's answers. */
    static JsonObject read(String text) {
        try {
            return new JsonReader(text, false).document();
        } catch (Malformed malformed) {
            throw new ProtocolException("Expected a JSON object from a boltmem broker, but got: "
                    + text.substring(0, Math.min(200, text.length())));
        }
    }

    /** For files. It also refuses what two parsers could read differently, and throws {@link Malformed}. */
    static JsonObject readStrictly(byte[] utf8) {
        ByteBuffer bytes = ByteBuffer.wrap(utf8);
        try {
            return new JsonReader(UTF_8.newDecoder().decode(bytes).toString(), true).document();
        } catch (CharacterCodingException undecodable) {
            throw new Malformed("byte " + bytes.position() + " is not UTF-8");
        }
    }

    private JsonObject document() {
        try {
            if (!(value(0) instanceof JsonObject object)) {
                throw new Malformed("it is not a JSON object");
            }
            skipSpace();
            require(position == text.length());
            return object;
        } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
            throw new Malformed("it is not JSON near character " + position);
        }
    }

    private @Nullable Object value(int depth) {
        if (depth >= MAX_DEPTH) {
            throw new Malformed("it is nested too deeply");
        }
        if (skip("{")) {
            return restOfObject(depth + 1);
        }
        if (skip("[")) {
            return restOfList(depth + 1);
        }
        if (skip("\"")) {
            return restOfText();
        }
        if (skip("true")) {
            return true;
        }
        if (skip("false")) {
            return false;
        }
        return skip("null") ? null : number();
    }

    private JsonObject restOfObject(int depth) {
        Map<String, @Nullable Object> members = new LinkedHashMap<>();
        while (!skip("}")) {
            require((members.isEmpty() || skip(",")) && skip("\""));
            String name = restOfText();
            require(skip(":"));
            if (strict && members.containsKey(name)) {
                throw new Malformed("'" + name + "' appears twice");
            }
            members.put(name, value(depth));
        }
        return new JsonObject(members);
    }

    private List<@Nullable Object> restOfList(int depth) {
        List<@Nullable Object> items = new ArrayList<>();
        while (!skip("]")) {
            require(items.isEmpty() || skip(","));
            items.add(value(depth));
        }
        return Collections.unmodifiableList(items);
    }

    private String restOfText() {
        StringBuilder out = new StringBuilder();
        for (char next = text.charAt(position++); next != '"'; next = text.charAt(position++)) {
            require(next >= ' ' || !strict);
            out.append(next == '\\' ? escaped() : next);
        }
        if (strict && out.codePoints().anyMatch(point -> Character.getType(point) == Character.SURROGATE)) {
            throw new Malformed(Malformed.show(out) + " has half a surrogate pair");
        }
        return out.toString();
    }

    private char escaped() {
        char kind = text.charAt(position++);
        if (kind != 'u') {
            return "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(kind));
        }
        position += 4;
        return (char) HexFormat.fromHexDigits(text, position - 4, position);
    }

    private Number number() {
        int start = position;
        while ("0123456789+-.eE".indexOf(text.charAt(position)) >= 0) {
            position++;
        }
        String digits = text.substring(start, position);
        require(digits.length() <= MAX_NUMBER_LENGTH && NUMBER.matcher(digits).matches());
        BigDecimal number = new BigDecimal(digits);
        boolean whole = number.scale() == 0 && digits.indexOf('e') < 0 && digits.indexOf('E') < 0;
        return whole && number.unscaledValue().bitLength() < Long.SIZE ? Long.valueOf(number.longValue()) : number;
    }

    private void skipSpace() {
        while (position < text.length() && " \t\n\r".indexOf(text.charAt(position)) >= 0) {
            position++;
        }
    }

    private boolean skip(String token) {
        skipSpace();
        boolean found = text.startsWith(token, position);
        position += found ? token.length() : 0;
        return found;
    }

    private static void require(boolean wellFormed) {
        if (!wellFormed) {
            throw new IllegalArgumentException();
        }
    }
}
