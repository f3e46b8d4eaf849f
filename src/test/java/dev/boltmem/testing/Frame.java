package dev.boltmem.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A frame as docs/protocols.md gives it, written without the broker's own code. */
public record Frame(String op, long id, JsonNode body) {
    /** Single quotes stand for double ones. */
    public static byte[] json(String text) {
        return text.replace('\'', '"').getBytes(UTF_8);
    }

    public static byte[] encode(String op, long id, byte[] body) {
        return withLength(Mutator.join((op + " " + id + "\n").getBytes(UTF_8), body));
    }

    public static byte[] withLength(byte[] content) {
        return ByteBuffer.allocate(4 + content.length)
                .putInt(content.length)
                .put(content)
                .array();
    }

    public static Frame read(DataInputStream in) throws IOException {
        byte[] content = new byte[in.readInt()];
        in.readFully(content);
        return decode(content);
    }

    /** Adds the checksums that a frame has between machines, whether or not its length is right. */
    public static byte[] checked(byte[] frame) {
        byte[] length = Arrays.copyOf(frame, 4);
        byte[] content = Arrays.copyOfRange(frame, Math.min(4, frame.length), frame.length);
        return Mutator.join(withChecksum(length), withChecksum(content));
    }

    public static byte[] withChecksum(byte[] bytes) {
        CRC32C checksum = new CRC32C();
        checksum.update(bytes);
        return ByteBuffer.allocate(bytes.length + 4)
                .put(bytes)
                .putInt((int) checksum.getValue())
                .array();
    }

    /** Returns the content. */
    public static byte[] readChecked(DataInputStream in) throws IOException {
        byte[] content = new byte[in.readInt()];
        in.readInt();
        in.readFully(content);
        in.readInt();
        return content;
    }

    public static Frame decode(byte[] content) {
        String[] parts = new String(content, UTF_8).split("[ \n]", 3);
        return new Frame(parts[0], Long.parseLong(parts[1]), JsonMapper.shared().readTree(parts[2]));
    }

    public JsonNode ok() {
        assertThat(op).as("%s", body).isEqualTo("ok");
        return body;
    }

    /** Null unless it is an error. */
    public String code() {
        return op.equals("error") ? body.get("code").asString() : null;
    }

    public void assertResultOrClearRefusal() {
        if (!op.equals("ok")) {
            assertThat(code()).as("%s", this).isNotNull().isNotEqualTo("internal_error");
            assertThat(body.get("detail").asString()).isNotBlank();
        }
    }
}
