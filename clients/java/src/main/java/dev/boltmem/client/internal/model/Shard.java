package dev.boltmem.client.internal.model;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.InvalidWeightsException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.json.JsonText;
import dev.boltmem.client.internal.json.Malformed;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The checked header of one safetensors file. The tensors are in the file's order, with offsets from its data's start. */
public record Shard(
        Path path, ModelFile.Version version, long dataStart, Map<String, String> metadata, List<TensorEntry> tensors) {
    /** That of code points, as in the other loaders. String's own order differs above U+FFFF. */
    static final Comparator<String> NAME_ORDER =
            Comparator.comparing(name -> name.getBytes(UTF_8), Arrays::compareUnsigned);

    private static final String METADATA = "__metadata__";
    private static final Comparator<TensorEntry> FILE_ORDER = Comparator.comparingLong(TensorEntry::offset)
            .thenComparingLong(TensorEntry::length)
            .thenComparing(TensorEntry::name, NAME_ORDER);

    public static Shard read(Path path) {
        try (ModelFile file = ModelFile.open(path)) {
            int headerLength = headerLength(file);
            JsonObject header = JsonText.readStrictly(file.read(Long.BYTES, headerLength));
            Map<String, String> metadata = checkedMetadata(header.members().get(METADATA));
            List<TensorEntry> tensors = header.members().entrySet().stream()
                    .filter(member -> !member.getKey().equals(METADATA))
                    .map(member -> entry(member.getKey(), member.getValue()))
                    .sorted(FILE_ORDER)
                    .toList();
            long dataStart = Long.BYTES + (long) headerLength;
            checkSize(file, dataStart, endOfAdjoining(tensors));
            return new Shard(path, file.version(), dataStart, metadata, tensors);
        } catch (Malformed malformed) {
            throw new InvalidWeightsException(path + " has a bad header: " + malformed.getMessage() + ".");
        }
    }

    /** Sorted by key. */
    static Map<String, String> checkedMetadata(@Nullable Object value) {
        Map<String, String> sorted = new TreeMap<>(NAME_ORDER);
        if (value instanceof JsonObject object
                && object.members().values().stream().allMatch(String.class::isInstance)) {
            object.members().keySet().forEach(key -> sorted.put(key, object.text(key)));
        } else if (value != null) {
            throw new Malformed("metadata must map text to text, but is " + Malformed.show(value));
        }
        return sorted;
    }

    public long dataBytes() {
        return version.size() - dataStart;
    }

    private static int headerLength(ModelFile file) {
        byte[] start = file.start();
        long length = ByteBuffer.wrap(Arrays.copyOf(start, Long.BYTES))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getLong();
        String text = new String(start, ISO_8859_1);
        String opening = text.substring(Math.min(Long.BYTES, text.length())).stripLeading();
        // A real header's length can spell a zip archive's magic, so the brace decides.
        boolean plausible =
                length >= 0 && length <= ModelFile.MAX_JSON_BYTES && (opening.isEmpty() || opening.startsWith("{"));
        if (!plausible) {
            file.refuseOtherFormats();
        }
        if (file.size() < Long.BYTES) {
            throw truncated(file, Long.BYTES);
        }
        if (!plausible) {
            throw new InvalidWeightsException(file.path()
                    + " is not a safetensors file, which starts with a length of at most " + ModelFile.MAX_JSON_BYTES
                    + " and a JSON object. It starts with " + Malformed.show(text) + ".");
        }
        if (file.size() < Long.BYTES + length) {
            throw truncated(file, Long.BYTES + length);
        }
        return (int) length;
    }

    private static TensorEntry entry(String name, @Nullable Object value) {
        if (!(value instanceof JsonObject fields)
                || !fields.members().keySet().containsAll(Set.of("dtype", "shape", "data_offsets"))) {
            throw new Malformed(
                    "tensor '" + name + "' needs dtype, shape and data_offsets, but is " + Malformed.show(value));
        }
        String what = "data_offsets of tensor '" + name + "'";
        List<Long> offsets = TensorEntry.counts(what, fields.members().get("data_offsets"));
        if (offsets.size() != 2 || offsets.get(0) > offsets.get(1)) {
            throw new Malformed(what + " must be a start and an end, not " + Malformed.show(offsets));
        }
        return TensorEntry.checked(name, fields, offsets.get(0), offsets.get(1) - offsets.get(0));
    }

    private static long endOfAdjoining(List<TensorEntry> tensors) {
        long end = 0;
        String previous = "";
        for (TensorEntry tensor : tensors) {
            if (tensor.offset() < end) {
                throw new Malformed("tensors '" + previous + "' and '" + tensor.name() + "' overlap");
            }
            if (tensor.offset() > end) {
                throw new Malformed("the " + (tensor.offset() - end) + " bytes before tensor '" + tensor.name()
                        + "' belong to no tensor");
            }
            end = tensor.end();
            previous = tensor.name();
        }
        return end;
    }

    private static void checkSize(ModelFile file, long dataStart, long dataBytes) {
        long spare = file.size() - dataStart - dataBytes;
        if (spare < 0) {
            throw truncated(file, dataStart + dataBytes);
        }
        if (spare > 0) {
            throw new InvalidWeightsException(file.path() + " has " + spare + " bytes after its last tensor.");
        }
    }

    private static InvalidWeightsException truncated(ModelFile file, long needed) {
        return new InvalidWeightsException(file.path() + " is truncated: it has " + file.size() + " bytes and needs "
                + Long.toUnsignedString(needed) + ". Download it again.");
    }
}
