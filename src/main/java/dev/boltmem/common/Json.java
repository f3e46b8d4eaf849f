package dev.boltmem.common;

import java.util.Collection;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.exc.InputCoercionException;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.cfg.CoercionAction;
import tools.jackson.databind.cfg.CoercionInputShape;
import tools.jackson.databind.exc.MismatchedInputException;
import tools.jackson.databind.exc.UnrecognizedPropertyException;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.type.LogicalType;

/** The one JSON mapper, which guesses at nothing, and plain words for what it refuses. */
public final class Json {
    public static final JsonMapper MAPPER = JsonMapper.builder(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(Limits.JSON_DEPTH)
                            .maxStringLength(Limits.JSON_TEXT_LENGTH)
                            .build())
                    .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                    .build())
            .enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .disable(MapperFeature.ALLOW_COERCION_OF_SCALARS)
            .withCoercionConfig(
                    LogicalType.Textual,
                    text -> text.setCoercion(CoercionInputShape.Integer, CoercionAction.Fail)
                            .setCoercion(CoercionInputShape.Float, CoercionAction.Fail)
                            .setCoercion(CoercionInputShape.Boolean, CoercionAction.Fail))
            .build();

    /** Jackson tells how to configure Jackson, which no caller can do. */
    private static final Pattern PARSER_ADVICE = Pattern.compile("(?:: enable `| \\(not recognized as one since).*");

    private Json() {}

    public static Problem explain(JacksonException failure) {
        if (failure.getCause() instanceof Problem problem) {
            return problem;
        }
        String field = fieldOf(failure);
        if (failure instanceof UnrecognizedPropertyException unknown) {
            return Problem.invalid(
                    "Unknown field %s. The fields here are: %s.",
                    Text.quote(field),
                    unknown.getKnownPropertyIds().stream()
                            .map(Object::toString)
                            .sorted()
                            .collect(Collectors.joining(", ")));
        }
        if (failure instanceof StreamConstraintsException) {
            return Problem.of(Code.LIMIT_EXCEEDED, "The JSON is past a limit: %s.", failure.getOriginalMessage());
        }
        if (failure instanceof InputCoercionException) {
            return Problem.invalid("The number in %s is too large.", Text.quote(field));
        }
        if (failure instanceof MismatchedInputException mismatch) {
            return field.isEmpty()
                    ? Problem.invalid("The body must be one JSON object.")
                    : Problem.invalid("%s must be %s.", Text.quote(field), kindOf(mismatch.getTargetType()));
        }
        TokenStreamLocation at = failure.getLocation();
        return Problem.invalid(
                "The body is not valid JSON%s: %s",
                at == null ? "" : " at line " + at.getLineNr() + ", column " + at.getColumnNr(),
                PARSER_ADVICE
                        .matcher(String.valueOf(failure.getOriginalMessage()))
                        .replaceFirst(""));
    }

    private static String fieldOf(JacksonException failure) {
        StringBuilder field = new StringBuilder();
        for (JacksonException.Reference step : failure.getPath()) {
            String name = step.getPropertyName();
            field.append(name == null ? "[" + step.getIndex() + "]" : (field.isEmpty() ? "" : ".") + name);
        }
        return field.toString();
    }

    private static String kindOf(@Nullable Class<?> type) {
        if (type == Long.class || type == long.class || type == Integer.class || type == int.class) {
            return "a whole number, with no quotes or decimal point";
        }
        if (type == Boolean.class || type == boolean.class) {
            return "true or false";
        }
        if (type == byte[].class) {
            return "base64 in double quotes";
        }
        if (type == String.class) {
            return "text in double quotes";
        }
        return type != null && (type.isArray() || Collection.class.isAssignableFrom(type)) ? "a list" : "an object";
    }
}
