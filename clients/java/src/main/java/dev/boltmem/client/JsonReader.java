package dev.boltmem.client;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the broker's JSON. A library would be the artifact's largest dependency, and slow each command's start. */
final class JsonReader {
    private static final int MAX_DEPTH = 64;

    private final String text;
    private int position;

    private JsonReader(String text) {
        this.text = text;
    }

    static JsonObject read(String text) {
        JsonReader reader = new JsonReader(text);
        try {
            if (reader.value(0) instanceof JsonObject object
                    && text.substring(reader.position).isBlank()) {
                return object;
            }
        } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
            // Reported below, with the text.
        }
        throw new ProtocolException("Expected a JSON object from a boltmem broker, but got: "
                + text.substring(0, Math.min(200, text.length())));
    }

    private @Nullable Object value(int depth) {
        require(depth < MAX_DEPTH);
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
            out.append(next == '\\' ? escaped() : next);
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
        BigDecimal number = new BigDecimal(text.substring(start, position));
        return number.scale() == 0 && number.unscaledValue().bitLength() < Long.SIZE
                ? Long.valueOf(number.longValue())
                : number;
    }

    private boolean skip(String token) {
        while (Character.isWhitespace(text.charAt(position))) {
            position++;
        }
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
