package dev.boltmem.client.internal.model;

import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The dtypes of safetensors, under the format's own names. */
public enum ElementType {
    F4("float4_e2m1fn", 4),
    F6_E2M3("float6_e2m3fn", 6),
    F6_E3M2("float6_e3m2fn", 6),
    BOOL("bool", 8),
    U8("uint8", 8),
    I8("int8", 8),
    F8_E4M3("float8_e4m3fn", 8),
    F8_E4M3FNUZ("float8_e4m3fnuz", 8),
    F8_E5M2("float8_e5m2", 8),
    F8_E5M2FNUZ("float8_e5m2fnuz", 8),
    F8_E8M0("float8_e8m0fnu", 8),
    U16("uint16", 16),
    I16("int16", 16),
    F16("float16", 16),
    BF16("bfloat16", 16),
    U32("uint32", 32),
    I32("int32", 32),
    F32("float32", 32),
    U64("uint64", 64),
    I64("int64", 64),
    F64("float64", 64),
    C64("complex64", 64);

    private static final Map<String, ElementType> BY_NAME =
            Stream.of(values()).collect(Collectors.toMap(ElementType::name, type -> type));

    public final String numpyName;
    public final int bits;

    ElementType(String numpyName, int bits) {
        this.numpyName = numpyName;
        this.bits = bits;
    }

    static Optional<ElementType> named(@Nullable Object name) {
        return name instanceof String text ? Optional.ofNullable(BY_NAME.get(text)) : Optional.empty();
    }
}
