package dev.boltmem.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.BrokerUnreachableException;
import dev.boltmem.client.ClosedException;
import dev.boltmem.client.DeadlineException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.ProtocolException;
import dev.boltmem.client.internal.concurrent.Deadline;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.Deque;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Kept-alive connections to one broker. It connects directly, whatever proxy the JVM has. */
public final class Http {
    private static final int MAX_IDLE_CONNECTIONS = 16;
    private static final int RETRY_MS = 100;
    private static final Pattern REPEATABLE = Pattern.compile("GET .*|POST .*/(seal|signal|fail|renew)");
    private static final String JSON_TYPE = "Content-Type: application/json\r\n";

    public final Endpoint endpoint;
    private final int timeoutMs;
    private final Deque<HttpConnection> idle = new ConcurrentLinkedDeque<>();
    private final Set<HttpConnection> open = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;
    private volatile boolean awaitsRestarts;

    public Http(Endpoint endpoint, Duration timeout) {
        this.endpoint = endpoint;
        this.timeoutMs = (int) timeout.toMillis();
    }

    public void awaitRestarts(boolean awaits) {
        awaitsRestarts = awaits;
    }

    public JsonObject get(Target target) {
        return call("GET", target, null);
    }

    /** An answer with no body comes back as an empty object. */
    public JsonObject call(String method, Target target, @Nullable JsonObject body) {
        byte[] content = body == null ? new byte[0] : body.toString().getBytes(UTF_8);
        Deadline deadline = null;
        while (true) {
            try (HttpExchange exchange = start(method, target, body == null ? "" : JSON_TYPE, content.length)) {
                exchange.send(content, content.length);
                exchange.expectSuccess();
                return exchange.json();
            } catch (BrokerUnreachableException | ApiException.ShuttingDown failure) {
                deadline = deadline == null ? Deadline.after(Duration.ofMillis(timeoutMs)) : deadline;
                // The wait for a connection has had its time.
                if (failure.getCause() instanceof ConnectException
                        || !REPEATABLE.matcher(method + " " + target.text()).matches()
                        || !waitsUntil(deadline)) {
                    throw failure;
                }
            }
        }
    }

    /** Pauses before another try, or returns false if there is to be none. */
    private boolean waitsUntil(Deadline deadline) {
        if (!awaitsRestarts || closed || deadline.passed()) {
            return false;
        }
        try {
            Thread.sleep(RETRY_MS);
            return true;
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw BoltmemException.interrupted(interrupted);
        }
    }

    public HttpExchange start(String method, Target target, String headers, long bodyBytes) {
        HttpExchange exchange = new HttpExchange(this, take(), target.waitMs());
        try {
            byte[] head = endpoint.head(method, target, headers, bodyBytes);
            exchange.send(head, head.length);
            return exchange;
        } catch (RuntimeException failure) {
            exchange.close();
            throw failure;
        }
    }

    private HttpConnection take() {
        for (HttpConnection pooled = idle.pollFirst(); pooled != null; pooled = idle.pollFirst()) {
            if (pooled.isReusable()) {
                return pooled;
            }
            discard(pooled);
        }
        Deadline deadline = Deadline.after(Duration.ofMillis(timeoutMs));
        while (true) {
            try {
                return connect();
            } catch (BrokerUnreachableException failure) {
                if (!(failure.getCause() instanceof ConnectException) || !waitsUntil(deadline)) {
                    throw failure;
                }
            }
        }
    }

    private HttpConnection connect() {
        HttpConnection connection = null;
        try {
            connection = new HttpConnection(timeoutMs);
            open.add(connection);
            if (closed) {
                throw new IOException("closed meanwhile");
            }
            connection.connect(endpoint.host, endpoint.port, endpoint.tls);
            return connection;
        } catch (IOException failure) {
            if (connection != null) {
                discard(connection);
            }
            throw explain(failure);
        }
    }

    void putBack(HttpConnection connection) {
        if (idle.size() < MAX_IDLE_CONNECTIONS) {
            connection.becomeIdle();
            idle.addFirst(connection);
        } else {
            discard(connection);
        }
    }

    void discard(HttpConnection connection) {
        open.remove(connection);
        connection.close();
    }

    BoltmemException explain(IOException failure) {
        if (closed) {
            return closedError();
        }
        if (Thread.currentThread().isInterrupted()) {
            return BoltmemException.interrupted(failure);
        }
        if (failure instanceof java.net.ProtocolException) {
            return new ProtocolException(String.valueOf(failure.getMessage()));
        }
        if (failure instanceof SocketTimeoutException) {
            return new DeadlineException("The broker at " + endpoint.url + " was silent for " + timeoutMs
                    + " ms. If it is only slow, raise the timeout.");
        }
        String cause = failure instanceof UnknownHostException
                ? "its host name is unknown"
                : Objects.requireNonNullElse(failure.getMessage(), failure.toString());
        String advice = failure.getCause() instanceof CertificateException
                ? "Its certificate must name that host, and its authority be in the CA file (BOLTMEM_CA_FILE)."
                : "Is it running?";
        return new BrokerUnreachableException(
                "Cannot talk to the broker at " + endpoint.url + ": " + cause + ". " + advice, failure);
    }

    public void checkOpen() {
        if (closed) {
            throw closedError();
        }
    }

    private ClosedException closedError() {
        return new ClosedException("The connection to " + endpoint.url + " is closed. Call Broker.connect() again.");
    }

    /** Calls that are running fail. */
    public void close() {
        closed = true;
        open.forEach(this::discard);
    }
}
