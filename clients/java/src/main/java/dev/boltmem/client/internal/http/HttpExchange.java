package dev.boltmem.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.ProtocolException;
import dev.boltmem.client.internal.json.Characters;
import dev.boltmem.client.internal.json.JsonText;
import java.io.IOException;
import java.net.SocketTimeoutException;
import org.jspecify.annotations.Nullable;

/** One request and its response. It throws only the client's own errors, so an IOException is always the caller's. */
public final class HttpExchange implements AutoCloseable {
    private static final int PIECE_BYTES = 256 << 10;

    private final Http http;
    private final HttpConnection connection;
    private final int waitMs;
    private @Nullable HttpResponse response;
    private boolean sendFailed;

    HttpExchange(Http http, HttpConnection connection, int waitMs) {
        this.http = http;
        this.connection = connection;
        this.waitMs = waitMs;
    }

    /** Returns false once the server has stopped reading. Its reason may be waiting in the response. */
    public boolean send(byte[] bytes, int count) {
        try {
            // In pieces, so that the timeout limits time without progress.
            for (int sent = 0; sent < count && !sendFailed; sent += PIECE_BYTES) {
                connection.write(bytes, sent, Math.min(PIECE_BYTES, count - sent));
            }
        } catch (SocketTimeoutException stalled) {
            throw http.explain(stalled);
        } catch (IOException refused) {
            sendFailed = true;
        }
        return !sendFailed;
    }

    public HttpResponse response() {
        try {
            if (response == null) {
                response = connection.receive(waitMs);
            }
            return response;
        } catch (IOException failure) {
            throw http.explain(failure);
        }
    }

    public void expectSuccess() {
        int status = response().status();
        if (status / 100 == 2) {
            return;
        }
        String text = text();
        JsonObject problem = text.startsWith("{") ? JsonText.read(text) : JsonObject.EMPTY;
        if (problem.has("code") && problem.has("detail")) {
            throw ApiException.of(problem);
        }
        throw new ProtocolException(http.endpoint.url + " answered " + status + ". Is it a boltmem broker? It said: "
                + Characters.first(text, 200));
    }

    public String text() {
        try {
            return new String(response().readAllBytes(), UTF_8);
        } catch (IOException failure) {
            throw http.explain(failure);
        }
    }

    public JsonObject json() {
        String text = text();
        return text.isEmpty() ? JsonObject.EMPTY : JsonText.read(text);
    }

    /** Reads the next bytes of a body that is known to have that many. */
    public void fill(byte[] bytes, int count) {
        try {
            response().readNBytes(bytes, 0, count);
        } catch (IOException failure) {
            throw http.explain(failure);
        }
    }

    @Override
    public void close() {
        if (response != null && response.leavesConnectionReusable() && !sendFailed) {
            http.putBack(connection);
        } else {
            http.discard(connection);
        }
    }
}
