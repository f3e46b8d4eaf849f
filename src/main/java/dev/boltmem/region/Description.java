package dev.boltmem.region;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import java.math.BigInteger;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a region holds. A transfer's {@code create} copies it to the destination. */
public record Description(
        long size, @Nullable String dtype, @Nullable List<Long> shape, Map<String, String> labels) {
    /** Checks a user's fields, and derives the size from {@code dtype} and {@code shape} if it is not given. */
    public static Description of(
            @Nullable Object size,
            @Nullable String dtype,
            @Nullable List<Long> shape,
            @Nullable Map<String, String> labels) {
        Map<String, String> checkedLabels = labels == null ? Map.of() : checked(labels);
        if (shape != null) {
            long shapeBytes = bytesOf(dtype, shape);
            if (size != null && Sizes.parse("size", size) != shapeBytes) {
                throw Problem.invalid(
                        "size is %s, but shape %s of %s takes %d bytes. Leave size out.",
                        size, shape, dtype, shapeBytes);
            }
            return new Description(shapeBytes, dtype, List.copyOf(shape), checkedLabels);
        }
        if (size == null) {
            throw Problem.invalid("Give a size, as in {\"size\": \"64MiB\"}, or a dtype and a shape.");
        }
        long bytes = Sizes.parse("size", size);
        if (dtype != null && bytes % Dtype.itemBytes(dtype) != 0) {
            throw Problem.invalid(
                    "size is %d, which is not a multiple of the %d bytes of a %s.",
                    bytes, Dtype.itemBytes(dtype), dtype);
        }
        return new Description(bytes, dtype, null, checkedLabels);
    }

    /** About what its shape and labels take on the heap. */
    public long heapBytes() {
        long bytes = shape == null ? 0 : 28L * shape.size();
        for (Map.Entry<String, String> label : labels.entrySet()) {
            bytes += 160 + 2L * (label.getKey().length() + label.getValue().length());
        }
        return bytes;
    }

    private static long bytesOf(@Nullable String dtype, List<Long> shape) {
        if (dtype == null) {
            throw Problem.invalid("A shape needs a dtype, such as \"float16\".");
        }
        Limits.check("Dimensions in shape", shape.size(), Limits.DIMENSIONS);
        BigInteger bytes = BigInteger.valueOf(Dtype.itemBytes(dtype));
        for (Long dimension : shape) {
            if (dimension == null || dimension < 1) {
                throw Problem.invalid("Each dimension must be at least 1, but shape is %s.", shape);
            }
            bytes = bytes.multiply(BigInteger.valueOf(dimension));
        }
        return Sizes.parse("The size of shape " + shape, bytes);
    }

    private static Map<String, String> checked(Map<String, String> labels) {
        Limits.check("Labels", labels.size(), Limits.LABELS);
        labels.forEach((key, value) -> {
            if (key.isEmpty() || key.contains("=")) {
                throw Problem.invalid("A label's key must not be empty or contain \"=\": %s.", Text.quote(key));
            }
            if (value == null) {
                throw Problem.invalid("Label %s must be text, not null.", Text.quote(key));
            }
            Limits.check("Characters in a label's key", Text.characters(key), Limits.LABEL_KEY_LENGTH);
            Limits.check("Characters in label " + Text.quote(key), Text.characters(value), Limits.LABEL_VALUE_LENGTH);
        });
        return labels.isEmpty() ? Map.of() : Collections.unmodifiableMap(new LinkedHashMap<>(labels));
    }
}
