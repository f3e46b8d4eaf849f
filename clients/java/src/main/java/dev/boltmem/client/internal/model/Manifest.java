package dev.boltmem.client.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.InvalidWeightsException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.json.JsonText;
import dev.boltmem.client.internal.json.Malformed;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;

/** The document that lists a model's parts. docs/model-layout.md fixes its bytes. */
public final class Manifest {
    public static final String FILES_LABEL = "boltmem.files";

    private static final String FORMAT = "boltmem.weights";
    private static final long VERSION = 1;
    private static final byte[] OPENING = ("{\"format\":\"" + FORMAT + "\",").getBytes(UTF_8);
    private static final long MAX_BYTES = 1L << 30;

    private Manifest() {}

    public static byte[] encode(List<Part> parts) {
        return JsonText.utf8(JsonObject.EMPTY
                .with("format", FORMAT)
                .with("version", VERSION)
                .with("parts", parts.stream().map(Manifest::describe).toList()));
    }

    private static JsonObject describe(Part part) {
        return JsonObject.EMPTY
                .with("name", part.name())
                .with("size", part.size())
                .with("metadata", JsonObject.of(part.metadata()))
                .with("tensors", part.tensors().stream().map(Manifest::describe).toList());
    }

    private static JsonObject describe(TensorEntry tensor) {
        return JsonObject.EMPTY
                .with("name", tensor.name())
                .with("dtype", tensor.dtype().name())
                .with("shape", tensor.shape())
                .with("offset", tensor.offset())
                .with("length", tensor.length());
    }

    public static String sha256(byte[]... pieces) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            Arrays.stream(pieces).forEach(digest::update);
            return HexFormat.of().formatHex(digest.digest());
        } catch (NoSuchAlgorithmException impossible) {
            throw new IllegalStateException("every JVM has SHA-256", impossible);
        }
    }

    /** Reads only the opening, since a region of that name could be of any size. */
    public static void checkIsManifest(String region, long size, IntFunction<byte[]> firstBytes) {
        if (size < OPENING.length || !Arrays.equals(firstBytes.apply(OPENING.length), OPENING)) {
            throw new InvalidWeightsException("Region " + region + " is not the manifest of a model.");
        }
    }

    public static List<Part> read(String region, long size, IntFunction<byte[]> firstBytes) {
        checkIsManifest(region, size, firstBytes);
        try {
            if (size > MAX_BYTES) {
                throw new Malformed("it has more than " + MAX_BYTES + " bytes");
            }
            JsonObject document = JsonText.readStrictly(firstBytes.apply((int) size));
            long version = member(document, "version", Long.class);
            if (version != VERSION) {
                throw new Malformed("it has version " + version + ", and this client reads version " + VERSION);
            }
            Set<String> names = new HashSet<>();
            return objects(document, "parts").stream()
                    .map(fields -> part(fields, names))
                    .toList();
        } catch (Malformed malformed) {
            throw new InvalidWeightsException(
                    "Cannot use the manifest " + region + ": " + malformed.getMessage() + ".");
        }
    }

    private static Part part(JsonObject fields, Set<String> namesSoFar) {
        String name = member(fields, "name", String.class);
        long size = member(fields, "size", Long.class);
        List<TensorEntry> tensors = new ArrayList<>();
        long end = 0;
        for (JsonObject listed : objects(fields, "tensors")) {
            TensorEntry tensor = TensorEntry.checked(
                    member(listed, "name", String.class),
                    listed,
                    member(listed, "offset", Long.class),
                    member(listed, "length", Long.class));
            long offset = tensor.offset();
            if (offset % Part.ALIGNMENT != 0 || offset < end || offset > size || tensor.length() > size - offset) {
                throw new Malformed("tensor '" + tensor.name() + "', of " + tensor.length() + " bytes at " + offset
                        + ", must start at a multiple of " + Part.ALIGNMENT + " and lie within bytes " + end + " to "
                        + size + " of " + name);
            }
            if (!namesSoFar.add(tensor.name())) {
                throw new Malformed("two tensors have the name '" + tensor.name() + "'");
            }
            tensors.add(tensor);
            end = tensor.end();
        }
        return new Part(name, size, Shard.checkedMetadata(fields.members().get("metadata")), tensors);
    }

    private static List<JsonObject> objects(JsonObject fields, String key) {
        List<?> items = member(fields, key, List.class);
        if (!items.stream().allMatch(JsonObject.class::isInstance)) {
            throw new Malformed("the member '" + key + "' must list objects");
        }
        return fields.objects(key);
    }

    private static <T> T member(JsonObject fields, String key, Class<T> type) {
        Object value = fields.members().get(key);
        if (!type.isInstance(value)) {
            throw new Malformed("a member '" + key + "' is missing, or is no " + type.getSimpleName());
        }
        return type.cast(value);
    }
}
