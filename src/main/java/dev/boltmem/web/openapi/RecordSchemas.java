package dev.boltmem.web.openapi;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Json;
import io.swagger.v3.core.converter.AnnotatedType;
import io.swagger.v3.core.converter.ModelConverter;
import io.swagger.v3.core.converter.ModelConverterContext;
import io.swagger.v3.oas.models.media.Schema;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Lazy;
import org.springframework.stereotype.Component;

/** A record's field is required unless it is {@link Nullable}. It may then be null, unless the record leaves nulls out. */
@Component
@Lazy
@SuppressWarnings("rawtypes")
class RecordSchemas implements ModelConverter {
    @Override
    public @Nullable Schema resolve(AnnotatedType type, ModelConverterContext context, Iterator<ModelConverter> chain) {
        Schema<?> resolved = chain.next().resolve(type, context, chain);
        Class<?> record = Json.MAPPER.constructType(type.getType()).getRawClass();
        if (resolved != null && record.isRecord()) {
            Schema<?> schema = followed(resolved, context.getDefinedModels());
            for (RecordComponent field : record.getRecordComponents()) {
                if (schema.getRequired() != null && schema.getRequired().contains(field.getName())) {
                    continue;
                }
                if (!field.getAnnotatedType().isAnnotationPresent(Nullable.class)) {
                    schema.addRequiredItem(field.getName());
                } else if (!record.isAnnotationPresent(JsonInclude.class)) {
                    allowNull(followed(schema.getProperties().get(field.getName()), context.getDefinedModels()));
                }
            }
        }
        return resolved;
    }

    private static <T> void allowNull(Schema<T> schema) {
        if (schema.getTypes() != null) {
            schema.addType("null");
        }
        if (schema.getEnum() != null && !schema.getEnum().contains(null)) {
            schema.setEnum(new ArrayList<>(schema.getEnum()));
            schema.addEnumItemObject(null);
        }
    }

    static Schema<?> followed(@Nullable Schema<?> schema, Map<String, Schema> named) {
        return Objects.requireNonNull(schema == null || schema.get$ref() == null ? schema : named.get(nameOf(schema)));
    }

    static String nameOf(Schema<?> reference) {
        return reference.get$ref().replace("#/components/schemas/", "");
    }
}
