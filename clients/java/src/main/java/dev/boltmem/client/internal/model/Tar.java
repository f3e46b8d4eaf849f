package dev.boltmem.client.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.InvalidWeightsException;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** The tar of a model's small files. docs/model-layout.md fixes its bytes, so that all loaders give the same. */
public final class Tar {
    static final int MAX_NAME_BYTES = 100;

    private static final int BLOCK = 512;
    private static final int RECORD = 20 * BLOCK;
    private static final int SIZE_AT = 124;
    private static final int CHECKSUM_AT = 148;

    private Tar() {}

    /** The files must be in the order of their names. */
    public static byte[] pack(Map<String, byte[]> files) {
        ByteArrayOutputStream tar = new ByteArrayOutputStream();
        files.forEach((name, content) -> {
            tar.writeBytes(header(name, content.length));
            tar.writeBytes(content);
            tar.writeBytes(new byte[Math.floorMod(-content.length, BLOCK)]);
        });
        tar.writeBytes(new byte[2 * BLOCK + Math.floorMod(-tar.size() - 2 * BLOCK, RECORD)]);
        return tar.toByteArray();
    }

    /** Takes only what {@link #pack} writes. */
    public static Map<String, byte[]> unpack(byte[] tar, String region) {
        Map<String, byte[]> files = new LinkedHashMap<>();
        for (int at = 0; at + BLOCK <= tar.length && tar[at] != 0; ) {
            String name = new String(tar, at, MAX_NAME_BYTES, UTF_8).replaceFirst("(?s)\0.*", "");
            String digits = new String(tar, at + SIZE_AT, 11, UTF_8);
            long size = digits.matches("[0-7]+") ? Long.parseLong(digits, 8) : Long.MAX_VALUE;
            if (!SmallFiles.isCarried(name)
                    || size > tar.length - at - BLOCK
                    || !Arrays.equals(header(name, size), 0, BLOCK, tar, at, at + BLOCK)) {
                throw new InvalidWeightsException(
                        "Cannot use the files in " + region + ": a model may not carry '" + name + "' in this form.");
            }
            at += BLOCK;
            files.put(name, Arrays.copyOfRange(tar, at, at + (int) size));
            at += (int) size + Math.floorMod(-size, BLOCK);
        }
        return files;
    }

    private static byte[] header(String name, long size) {
        String fields = "0000644\0" + "0000000\0".repeat(2) + "%011o\0".formatted(size) + "00000000000\0        0";
        byte[] header = ByteBuffer.allocate(BLOCK)
                .put(0, name.getBytes(UTF_8))
                .put(MAX_NAME_BYTES, fields.getBytes(UTF_8))
                .put(257, ("ustar\0" + "00").getBytes(UTF_8))
                .array();
        int sum = 0;
        for (byte each : header) {
            sum += Byte.toUnsignedInt(each);
        }
        ByteBuffer.wrap(header).put(CHECKSUM_AT, "%06o\0".formatted(sum).getBytes(UTF_8));
        return header;
    }
}
