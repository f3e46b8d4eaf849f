package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.testing.Bytes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes small models by hand. In JSON, ' stands for ". */
public final class Checkpoints {
    static final String INDEX = "model.safetensors.index.json";

    private Checkpoints() {}

    static byte[] file(String header, byte[] data) {
        byte[] text = header.replace('\'', '"').getBytes(UTF_8);
        return ByteBuffer.allocate(Long.BYTES + text.length + data.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(text.length)
                .put(text)
                .put(data)
                .array();
    }

    static String entry(String name, String dtype, String shape, long start, long end) {
        return "'%s':{'dtype':'%s','shape':[%s],'data_offsets':[%d,%d]}".formatted(name, dtype, shape, start, end);
    }

    static void writeIndex(Path folder, String weightMap) throws IOException {
        Files.writeString(folder.resolve(INDEX), ("{'weight_map':{" + weightMap + "}}").replace('\'', '"'));
    }

    /** Two shards, with the tensors {@code embed} and {@code head} of this size, from this seed and the next. */
    public static Path writeSharded(Path folder, int size, int seed) throws IOException {
        Files.createDirectories(folder);
        Files.write(
                folder.resolve("1.safetensors"),
                file("{" + entry("embed", "U8", "" + size, 0, size) + "}", Bytes.random(size, seed)));
        Files.write(
                folder.resolve("2.safetensors"),
                file(
                        "{'__metadata__':{'format':'pt'}," + entry("head", "BF16", "1," + size / 2, 0, size) + ","
                                + entry("none", "F32", "0", size, size) + "}",
                        Bytes.random(size, seed + 1)));
        writeIndex(folder, "'head':'2.safetensors','embed':'1.safetensors'");
        return folder;
    }
}
