package dev.boltmem.client;

import dev.boltmem.client.internal.json.JsonText;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An immutable JSON object. A getter throws {@link ProtocolException} if the member is missing or of another type. */
public final class JsonObject {
    public static final JsonObject EMPTY = new JsonObject(Map.of());

    private final Map<String, @Nullable Object> members;

    private JsonObject(Map<String, @Nullable Object> members) {
        this.members = Collections.unmodifiableMap(members);
    }

    /** Copies the map, and keeps its order. */
    public static JsonObject of(Map<String, ? extends @Nullable Object> members) {
        return new JsonObject(new LinkedHashMap<>(members));
    }

    /** Values are null, String, Boolean, Long, BigDecimal, List or JsonObject. */
    public Map<String, @Nullable Object> members() {
        return members;
    }

    /** Whether the member is there and is not null. */
    public boolean has(String name) {
        return members.get(name) != null;
    }

    public String text(String name) {
        return typed(name, members.get(name), String.class);
    }

    public Optional<String> optionalText(String name) {
        return has(name) ? Optional.of(text(name)) : Optional.empty();
    }

    public long number(String name) {
        return typed(name, members.get(name), Number.class).longValue();
    }

    public double decimal(String name) {
        return typed(name, members.get(name), Number.class).doubleValue();
    }

    public boolean flag(String name) {
        return typed(name, members.get(name), Boolean.class);
    }

    public JsonObject object(String name) {
        return typed(name, members.get(name), JsonObject.class);
    }

    public List<JsonObject> objects(String name) {
        return list(name, JsonObject.class);
    }

    public List<Long> numbers(String name) {
        return list(name, Long.class);
    }

    public List<String> strings(String name) {
        return list(name, String.class);
    }

    /** A member that is an object whose values are all text. */
    public Map<String, String> texts(String name) {
        JsonObject object = object(name);
        Map<String, String> texts = new LinkedHashMap<>();
        for (String key : object.members.keySet()) {
            texts.put(key, object.text(key));
        }
        return Collections.unmodifiableMap(texts);
    }

    /** A copy with this member, or without it if the value is null. */
    public JsonObject with(String name, @Nullable Object value) {
        Map<String, @Nullable Object> copy = new LinkedHashMap<>(members);
        if (value == null) {
            copy.remove(name);
        } else {
            copy.put(name, value);
        }
        return new JsonObject(copy);
    }

    private <T> List<T> list(String name, Class<T> type) {
        List<T> items = new ArrayList<>();
        for (Object item : typed(name, members.get(name), List.class)) {
            items.add(typed(name, item, type));
        }
        return Collections.unmodifiableList(items);
    }

    private static <T> T typed(String name, @Nullable Object value, Class<T> type) {
        if (!type.isInstance(value)) {
            throw new ProtocolException(
                    "The answer's \"" + name + "\" should be a " + type.getSimpleName() + ", but is " + value + ".");
        }
        return type.cast(value);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof JsonObject object && members.equals(object.members);
    }

    @Override
    public int hashCode() {
        return members.hashCode();
    }

    /** The JSON, on one line of printable ASCII. */
    @Override
    public String toString() {
        return JsonText.ascii(this);
    }
}
