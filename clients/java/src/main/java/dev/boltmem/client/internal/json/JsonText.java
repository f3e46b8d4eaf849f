package dev.boltmem.client.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.JsonObject;
import dev.boltmem.client.ProtocolException;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonWriteFeature;

/** Turns JSON into a {@link JsonObject} and back, with Jackson's streams: its mapper would slow each command's start. */
public final class JsonText {
    private static final int MAX_DEPTH = 64;
    /** Jackson lets half a pair pass in a value, and reads any character whose low byte is a hex digit as that digit. */
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:u[dD][89abAB]\\w\\w\\\\u[dD][c-fC-F]\\w\\w"
            + "|(?<half>u[dD][89a-fA-F]\\w\\w)" + "|(?<notHex>u\\w{0,3}\\P{ASCII})|.)");

    private static final JsonFactory FACTORY = JsonFactory.builder()
            // The callers bound a document's length. Tensors' names are too many to be worth a table.
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNameLength(Integer.MAX_VALUE)
                    .maxStringLength(Integer.MAX_VALUE)
                    .build())
            .disable(JsonFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
            .disable(JsonWriteFeature.WRITE_HEX_UPPER_CASE)
            .build();
    private static final JsonFactory ASCII =
            FACTORY.rebuild().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

    private JsonText() {}

    /** For the broker's answers. */
    public static JsonObject read(String text) {
        try {
            return document(text, false);
        } catch (Malformed malformed) {
            throw new ProtocolException(
                    "Expected a JSON object from a boltmem broker, but got: " + Characters.first(text, 200));
        }
    }

    /** For files. It also refuses what two parsers could read differently, and throws {@link Malformed}. */
    public static JsonObject readStrictly(byte[] utf8) {
        ByteBuffer bytes = ByteBuffer.wrap(utf8);
        try {
            // Given the bytes, Jackson would guess their encoding, and let overlong forms pass.
            return document(UTF_8.newDecoder().decode(bytes).toString(), true);
        } catch (CharacterCodingException undecodable) {
            throw new Malformed("byte " + bytes.position() + " is not UTF-8");
        }
    }

    /** In printable ASCII, which is safe on any terminal and in any encoding. */
    public static String ascii(@Nullable Object value) {
        return text(value, ASCII).replace("\177", "\\u007f");
    }

    /** With only the escapes that JSON needs, each in its shortest form. */
    public static byte[] utf8(JsonObject object) {
        return text(object, FACTORY).getBytes(UTF_8);
    }

    private static JsonObject document(String text, boolean strict) {
        for (Matcher escape = ESCAPE.matcher(text); escape.find(); ) {
            if (escape.group("notHex") != null) {
                throw notJson(escape.end());
            }
            if (strict && escape.group("half") != null) {
                throw new Malformed(escape.group() + " near character " + escape.end() + " is half a surrogate pair");
            }
        }
        JsonParser in = FACTORY.createParser(ObjectReadContext.empty(), text);
        try {
            if (in.nextToken() != JsonToken.START_OBJECT) {
                throw new Malformed("it is not a JSON object");
            }
            JsonObject object = object(in, 0, strict);
            if (in.nextToken() != null) {
                throw notJson(in.currentLocation().getCharOffset());
            }
            return object;
        } catch (JacksonException | NumberFormatException malformed) {
            throw notJson(in.currentLocation().getCharOffset());
        } finally {
            in.close();
        }
    }

    private static Malformed notJson(long position) {
        return new Malformed("it is not JSON near character " + position);
    }

    private static JsonObject object(JsonParser in, int depth, boolean strict) {
        Map<String, @Nullable Object> members = new LinkedHashMap<>();
        while (in.nextToken() != JsonToken.END_OBJECT) {
            String name = in.getString();
            if (strict && members.containsKey(name)) {
                throw new Malformed("'" + name + "' appears twice");
            }
            in.nextToken();
            members.put(name, value(in, depth + 1, strict));
        }
        return JsonObject.of(members);
    }

    private static @Nullable Object value(JsonParser in, int depth, boolean strict) {
        if (depth >= MAX_DEPTH) {
            throw new Malformed("it is nested too deeply");
        }
        return switch (in.currentToken()) {
            case START_OBJECT -> object(in, depth, strict);
            case START_ARRAY -> {
                List<@Nullable Object> items = new ArrayList<>();
                while (in.nextToken() != JsonToken.END_ARRAY) {
                    items.add(value(in, depth + 1, strict));
                }
                yield Collections.unmodifiableList(items);
            }
            case VALUE_STRING -> in.getString();
            case VALUE_NUMBER_INT ->
                in.getNumberType() == JsonParser.NumberType.BIG_INTEGER
                        ? in.getDecimalValue()
                        : (Object) in.getLongValue();
            case VALUE_NUMBER_FLOAT -> in.getDecimalValue();
            case VALUE_TRUE, VALUE_FALSE -> in.getBooleanValue();
            default -> null;
        };
    }

    private static String text(@Nullable Object value, JsonFactory factory) {
        StringWriter text = new StringWriter();
        try (JsonGenerator out = factory.createGenerator(ObjectWriteContext.empty(), text)) {
            write(value, out);
        }
        return text.toString();
    }

    private static void write(@Nullable Object value, JsonGenerator out) {
        if (value instanceof JsonObject object) {
            out.writeStartObject();
            object.members().forEach((name, member) -> write(member, out.writeName(name)));
            out.writeEndObject();
        } else if (value instanceof List<?> list) {
            out.writeStartArray();
            list.forEach(item -> write(item, out));
            out.writeEndArray();
        } else if (value == null || value instanceof Number || value instanceof Boolean) {
            out.writeRawValue(String.valueOf(value));
        } else {
            out.writeString(value.toString());
        }
    }
}
