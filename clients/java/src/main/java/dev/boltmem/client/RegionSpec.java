package dev.boltmem.client;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** What {@link Broker#create} is to make. It is immutable: each method returns a copy. */
public final class RegionSpec {
    final JsonObject body;
    final boolean zeroed;

    private RegionSpec(JsonObject body, boolean zeroed) {
        this.body = body;
        this.zeroed = zeroed;
    }

    public static RegionSpec ofSize(long bytes) {
        return new RegionSpec(JsonObject.EMPTY.with("size", bytes), true);
    }

    /** Takes text such as {@code 64MiB}. */
    public static RegionSpec ofSize(String size) {
        return new RegionSpec(JsonObject.EMPTY.with("size", size), true);
    }

    /** The dtype is one of numpy's names, or {@code bfloat16}. */
    public static RegionSpec ofShape(String dtype, long... shape) {
        return new RegionSpec(JsonObject.EMPTY, true).dtype(dtype).shape(shape);
    }

    public RegionSpec name(String name) {
        return with("name", name);
    }

    public RegionSpec dtype(String dtype) {
        return with("dtype", dtype);
    }

    public RegionSpec shape(long... shape) {
        return with("shape", Arrays.stream(shape).boxed().toList());
    }

    public RegionSpec label(String key, String value) {
        JsonObject labels = body.has("labels") ? body.object("labels") : JsonObject.EMPTY;
        return with("labels", labels.with(key, Objects.requireNonNull(value, key)));
    }

    public RegionSpec ttlSeconds(long seconds) {
        return with("ttlSeconds", seconds);
    }

    /** The registrations without which the call fails: {@code verbs}, {@code metal} or {@code iosurface}. */
    public RegionSpec require(String... registrations) {
        return with("require", List.of(registrations));
    }

    /** Gives the region an rkey of its own, on a device that has one-sided operations. */
    public RegionSpec remoteAccess(boolean allowed) {
        return with("remoteAccess", allowed);
    }

    /** With false, the region may hold an earlier region's bytes. Over HTTP alone it is always zeroed. */
    public RegionSpec zeroed(boolean zeroed) {
        return new RegionSpec(body, zeroed);
    }

    private RegionSpec with(String name, Object value) {
        return new RegionSpec(body.with(name, value), zeroed);
    }
}
