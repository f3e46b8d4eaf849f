package dev.boltmem.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Json;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.platform.NativeSocket;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.ObjectReader;

/**
 * One frame of the socket, peer and link protocols: a four-byte length, the line {@code OP ID}, and a JSON body. A
 * reply is {@code ok} or {@code error} with its request's id. Id 0 asks for no reply.
 */
public final class Message {
    public static final String OK = "ok";
    public static final String ERROR = "error";

    /** The body of a message that has nothing to say. */
    public record Empty() {}

    public static final Empty EMPTY = new Empty();

    private static final Pattern HEAD = Pattern.compile("([A-Za-z.]{1,32}) (\\d{1,18})\n");
    private static final int MAX_HEAD_BYTES = 52;
    private static final ObjectReader TOLERANT =
            Json.MAPPER.reader().without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    private final String op;
    private final long id;
    private final byte[] frame;
    private final int bodyStart;

    private Message(String op, long id, byte[] frame, int bodyStart) {
        this.op = op;
        this.id = id;
        this.frame = frame;
        this.bodyStart = bodyStart;
    }

    public static byte[] encode(String op, long id, Object body) {
        byte[] head = (op + " " + id + "\n").getBytes(UTF_8);
        byte[] json = Json.MAPPER.writeValueAsBytes(body);
        int length = head.length + json.length;
        return ByteBuffer.allocate(4 + length)
                .putInt(length)
                .put(head)
                .put(json)
                .array();
    }

    public static Message read(NativeSocket socket, int maxBytes, int timeoutMs) throws IOException {
        return decode(Framing.PLAIN.read(socket, maxBytes, timeoutMs));
    }

    /** Takes a frame without its length. */
    public static Message decode(byte[] frame) throws ProtocolException {
        String start = new String(frame, 0, Math.min(frame.length, MAX_HEAD_BYTES), StandardCharsets.ISO_8859_1);
        Matcher head = HEAD.matcher(start);
        if (!head.lookingAt()) {
            throw new ProtocolException("a frame must start with the line \"OP ID\", not " + Text.quote(start));
        }
        return new Message(head.group(1), Long.parseLong(head.group(2)), frame, head.end());
    }

    public String op() {
        return op;
    }

    public long id() {
        return id;
    }

    /** Reads a user's request: an unknown field is an error. */
    public <T> T strictBody(Class<T> type) {
        return parse(Json.MAPPER.reader(), type, frame, bodyStart);
    }

    /** Reads another broker's message: a newer one may send more fields. */
    public <T> T body(Class<T> type) {
        return parse(frame, bodyStart, type);
    }

    /** Reads another broker's JSON, from an offset to the end. */
    public static <T> T parse(byte[] bytes, int offset, Class<T> type) {
        return parse(TOLERANT, type, bytes, offset);
    }

    private static <T> T parse(ObjectReader reader, Class<T> type, byte[] bytes, int offset) {
        try {
            T body = reader.forType(type).readValue(bytes, offset, bytes.length - offset);
            if (body == null) {
                throw Problem.invalid("The body must be one JSON object.");
            }
            RequiredFields.check(body);
            return body;
        } catch (JacksonException failure) {
            throw Json.explain(failure);
        }
    }
}
