package dev.boltmem.region;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.util.LinkedHashMap;
import java.util.Map;

/** The element types that a region can be described with: numpy's names, and those of ml_dtypes for the rest. */
final class Dtype {
    private static final Map<String, Integer> ITEM_BYTES = new LinkedHashMap<>();

    static {
        add(1, "bool", "int8", "uint8");
        add(1, "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu");
        add(2, "int16", "uint16", "float16", "bfloat16");
        add(4, "int32", "uint32", "float32");
        add(8, "int64", "uint64", "float64", "complex64");
        add(16, "complex128");
    }

    private Dtype() {}

    private static void add(int itemBytes, String... names) {
        for (String name : names) {
            ITEM_BYTES.put(name, itemBytes);
        }
    }

    static int itemBytes(String dtype) {
        Integer bytes = ITEM_BYTES.get(dtype);
        if (bytes == null) {
            throw Problem.invalid(
                    "Unknown dtype %s. Use one of: %s.", Text.quote(dtype), String.join(", ", ITEM_BYTES.keySet()));
        }
        return bytes;
    }
}
