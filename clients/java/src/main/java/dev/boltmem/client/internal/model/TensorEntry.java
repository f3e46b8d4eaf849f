package dev.boltmem.client.internal.model;

import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.json.Malformed;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A tensor, and where it lies in a file's data or in a part. */
public record TensorEntry(String name, ElementType dtype, List<Long> shape, long offset, long length) {
    private static final int MAX_DIMENSIONS = 32;
    private static final long MAX_ELEMENTS = (1L << 60) - 1;

    /** Takes the {@code dtype} and the {@code shape} from the fields, and checks that they give this length. */
    static TensorEntry checked(String name, JsonObject fields, long offset, long length) {
        String tensor = "tensor '" + name + "'";
        Object dtypeName = fields.members().get("dtype");
        ElementType dtype = ElementType.named(dtypeName)
                .orElseThrow(() -> new Malformed(tensor + " has the unknown dtype " + Malformed.show(dtypeName)));
        List<Long> shape = counts("the shape of " + tensor, fields.members().get("shape"));
        long elements = elements(tensor, shape);
        // In eights, since the count of bits may not fit a long.
        long restBits = (elements % 8) * dtype.bits;
        if (restBits % 8 != 0) {
            throw new Malformed(tensor + ", of " + dtype + " and shape " + shape + ", does not fill whole bytes");
        }
        long needed = (elements / 8) * dtype.bits + restBits / 8;
        if (needed != length) {
            throw new Malformed(
                    tensor + " has " + length + " bytes, but shape " + shape + " of " + dtype + " takes " + needed);
        }
        return new TensorEntry(name, dtype, shape, offset, length);
    }

    static List<Long> counts(String what, @Nullable Object value) {
        if (value instanceof List<?> list && list.stream().allMatch(item -> item instanceof Long count && count >= 0)) {
            return list.stream().map(Long.class::cast).toList();
        }
        throw new Malformed(what + " must list whole numbers from 0 to 2^63 - 1, not " + Malformed.show(value));
    }

    private static long elements(String tensor, List<Long> shape) {
        if (shape.size() > MAX_DIMENSIONS) {
            throw new Malformed(tensor + " has " + shape.size() + " dimensions, and the limit is " + MAX_DIMENSIONS);
        }
        long product = 1;
        for (long dimension : shape) {
            if (dimension > MAX_ELEMENTS / product) {
                throw new Malformed("the shape of " + tensor + " is too large: " + Malformed.show(shape));
            }
            product *= Math.max(1, dimension);
        }
        return shape.contains(0L) ? 0 : product;
    }

    public long end() {
        return offset + length;
    }

    TensorEntry at(long newOffset) {
        return new TensorEntry(name, dtype, shape, newOffset, length);
    }
}
