package dev.boltmem.wire;

import dev.boltmem.common.Problem;
import java.lang.reflect.AnnotatedParameterizedType;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Refuses a message that has a null, or nothing, where its record is not marked {@link Nullable}. */
final class RequiredFields {
    /** {@code items} is for the items of a list, or the values of a map. */
    private record Rule(boolean optional, @Nullable Rule items) {
        static Rule of(AnnotatedType type) {
            AnnotatedType[] arguments = type instanceof AnnotatedParameterizedType generic
                    ? generic.getAnnotatedActualTypeArguments()
                    : new AnnotatedType[0];
            return new Rule(
                    type.isAnnotationPresent(Nullable.class),
                    arguments.length == 0 ? null : of(arguments[arguments.length - 1]));
        }
    }

    private record Field(Method accessor, Rule rule) {}

    private static final ClassValue<List<Field>> FIELDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            List<Field> fields = Stream.of(type.getRecordComponents())
                    .filter(component -> !component.getType().isPrimitive())
                    .map(component -> new Field(component.getAccessor(), Rule.of(component.getAnnotatedType())))
                    .toList();
            fields.forEach(field -> field.accessor().setAccessible(true));
            return fields;
        }
    };

    private RequiredFields() {}

    static void check(Object message) {
        if (message instanceof Record) {
            for (Field field : FIELDS.get(message.getClass())) {
                check(field.accessor().getName(), valueOf(field, message), field.rule());
            }
        }
    }

    private static void check(String name, @Nullable Object value, Rule rule) {
        Rule items = rule.items();
        if (value == null) {
            if (!rule.optional()) {
                throw Problem.invalid("\"%s\" is missing, or has a null.", name);
            }
        } else if (items != null && value instanceof List<?> list) {
            list.forEach(item -> check(name, item, items));
        } else if (items != null && value instanceof Map<?, ?> map) {
            map.values().forEach(item -> check(name, item, items));
        } else {
            check(value);
        }
    }

    private static @Nullable Object valueOf(Field field, Object message) {
        try {
            return field.accessor().invoke(message);
        } catch (ReflectiveOperationException impossible) {
            throw new IllegalStateException("a record's accessor failed", impossible);
        }
    }
}
