package dev.boltmem.client;

import dev.boltmem.client.internal.http.Endpoint;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** How to reach a broker. It is immutable: each method returns a copy. */
public final class ConnectOptions {
    private static final String DEFAULT_URL = "http://127.0.0.1:7470";
    private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(2);

    private final JsonObject given;

    private ConnectOptions(JsonObject given) {
        this.given = given;
    }

    /** Takes BOLTMEM_URL, BOLTMEM_TOKEN, BOLTMEM_CA_FILE and BOLTMEM_SOCKET from the environment. */
    public static ConnectOptions defaults() {
        return new ConnectOptions(JsonObject.EMPTY);
    }

    public ConnectOptions url(String url) {
        return with("url", url);
    }

    public ConnectOptions token(String token) {
        return with("token", token);
    }

    /** The authorities to trust for https, in PEM, in place of the JVM's. */
    public ConnectOptions caFile(Path file) {
        return with("caFile", file.toString());
    }

    /** For a container that sees the socket at another path than the broker does. Connecting fails if it is not there. */
    public ConnectOptions socket(Path path) {
        return with("socket", path.toString());
    }

    /** True insists on the socket, and false leaves it alone. By default it is used if it is within reach. */
    public ConnectOptions local(boolean local) {
        return with("local", local);
    }

    /** How long the broker may be silent, beyond any wait that a call asks for. The default is two minutes. */
    public ConnectOptions timeout(Duration timeout) {
        if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(Duration.ofDays(1)) > 0) {
            throw ApiException.invalid("The timeout must be from 1 ms to a day, not " + timeout + ".");
        }
        return with("timeoutMs", timeout.toMillis());
    }

    /** Whether the connection outlives a restart of the broker, for which a call then waits up to the timeout. */
    public ConnectOptions reconnect(boolean reconnect) {
        return with("reconnect", reconnect);
    }

    boolean reconnects() {
        return given.has("reconnect") && given.flag("reconnect");
    }

    Endpoint endpoint() {
        String url = Objects.requireNonNullElse(setting("url", "BOLTMEM_URL"), DEFAULT_URL);
        return new Endpoint(url, setting("token", "BOLTMEM_TOKEN"), tls(url));
    }

    @Nullable
    String resolvedSocket() {
        return setting("socket", "BOLTMEM_SOCKET");
    }

    private @Nullable SSLSocketFactory tls(String url) {
        if (!url.toLowerCase(Locale.ROOT).startsWith("https:")) {
            if (given.has("caFile")) {
                throw ApiException.invalid("A CA file needs an https URL, not " + url + ".");
            }
            return null;
        }
        String file = setting("caFile", "BOLTMEM_CA_FILE");
        return file == null
                ? (SSLSocketFactory) SSLSocketFactory.getDefault()
                : Tls.context(Path.of(file)).getSocketFactory();
    }

    Duration resolvedTimeout() {
        return given.has("timeoutMs") ? Duration.ofMillis(given.number("timeoutMs")) : DEFAULT_TIMEOUT;
    }

    boolean usesSocket() {
        return !given.has("local") || given.flag("local");
    }

    boolean needsSocket() {
        return given.has("local") ? given.flag("local") : resolvedSocket() != null;
    }

    private @Nullable String setting(String name, String variable) {
        String value = given.has(name) ? given.text(name) : System.getenv(variable);
        return value == null || value.isEmpty() ? null : value;
    }

    private ConnectOptions with(String name, Object value) {
        return new ConnectOptions(given.with(name, Objects.requireNonNull(value, name)));
    }
}
