package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import org.jspecify.annotations.Nullable;

/** A request's path and query, and how long the broker is asked to wait before it answers. */
record Target(String text, int waitMs) {
    static Target of(String path) {
        return new Target(path, 0);
    }

    static Target of(String collection, String ref) {
        // These would reach another path, or be refused by the server before the broker could explain.
        if (ref.equals(".") || ref.equals("..") || !ref.matches("[A-Za-z0-9._:-]+")) {
            throw ApiException.invalid(
                    "\"" + ref + "\" is not an id or a name, which have only letters, digits and ._:-");
        }
        return of("/" + collection + "/" + ref);
    }

    Target then(String action) {
        return new Target(text + "/" + action, waitMs);
    }

    /** A null value adds nothing. */
    Target with(String parameter, @Nullable Object value) {
        if (value == null) {
            return this;
        }
        return new Target(
                text + (text.contains("?") ? "&" : "?") + parameter + "=" + URLEncoder.encode(value.toString(), UTF_8),
                waitMs);
    }

    Target waiting(int ms) {
        return ms == 0 ? this : new Target(with("waitMs", ms).text, ms);
    }
}
