package dev.boltmem.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.ApiException;
import java.net.URLEncoder;
import org.jspecify.annotations.Nullable;

/** A request's path and query, and how long the broker is asked to wait before it answers. */
public record Target(String text, int waitMs) {
    public static Target of(String path) {
        return new Target(path, 0);
    }

    public static Target of(String collection, String ref) {
        // These would reach another path, or be refused by the server before the broker could explain.
        if (ref.equals(".") || ref.equals("..") || !ref.matches("[A-Za-z0-9._:-]+")) {
            throw ApiException.invalid(
                    "\"" + ref + "\" is not an id or a name, which have only letters, digits and ._:-");
        }
        return of("/" + collection + "/" + ref);
    }

    public static boolean isRegionId(String ref) {
        return ref.startsWith("r_");
    }

    public Target then(String action) {
        return new Target(text + "/" + action, waitMs);
    }

    /** A null value adds nothing. */
    public Target with(String parameter, @Nullable Object value) {
        if (value == null) {
            return this;
        }
        return new Target(
                text + (text.contains("?") ? "&" : "?") + parameter + "=" + URLEncoder.encode(value.toString(), UTF_8),
                waitMs);
    }

    public Target waiting(int ms) {
        return ms == 0 ? this : new Target(with("waitMs", ms).text, ms);
    }
}
