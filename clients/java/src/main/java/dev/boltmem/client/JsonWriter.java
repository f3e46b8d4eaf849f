package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes JSON with no white space. */
final class JsonWriter {
    private static final String SHORT_ESCAPED = "\b\t\n\f\r";

    private final StringBuilder out = new StringBuilder();
    private final boolean asciiOnly;

    private JsonWriter(boolean asciiOnly) {
        this.asciiOnly = asciiOnly;
    }

    /** In printable ASCII, which is safe on any terminal and in any encoding. */
    static String ascii(@Nullable Object value) {
        JsonWriter writer = new JsonWriter(true);
        writer.value(value);
        return writer.out.toString();
    }

    /** With only the escapes that JSON needs, each in its shortest form. */
    static byte[] utf8(JsonObject object) {
        JsonWriter writer = new JsonWriter(false);
        writer.object(object);
        return writer.out.toString().getBytes(UTF_8);
    }

    private void value(@Nullable Object value) {
        if (value instanceof JsonObject object) {
            object(object);
        } else if (value instanceof List<?> list) {
            list(list);
        } else if (value == null || value instanceof Number || value instanceof Boolean) {
            out.append(value);
        } else {
            text(value.toString());
        }
    }

    private void object(JsonObject object) {
        String separator = "";
        out.append('{');
        for (Map.Entry<String, @Nullable Object> member : object.members().entrySet()) {
            out.append(separator);
            text(member.getKey());
            out.append(':');
            value(member.getValue());
            separator = ",";
        }
        out.append('}');
    }

    private void list(List<?> list) {
        String separator = "";
        out.append('[');
        for (Object item : list) {
            out.append(separator);
            value(item);
            separator = ",";
        }
        out.append(']');
    }

    private void text(String text) {
        out.append('"');
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            if (next == '"' || next == '\\') {
                out.append('\\').append(next);
            } else if (!asciiOnly && SHORT_ESCAPED.indexOf(next) >= 0) {
                out.append('\\').append("btnfr".charAt(SHORT_ESCAPED.indexOf(next)));
            } else if (next < ' ' || (asciiOnly && next > '~')) {
                out.append("\\u").append(HexFormat.of().toHexDigits(next));
            } else {
                out.append(next);
            }
        }
        out.append('"');
    }
}
