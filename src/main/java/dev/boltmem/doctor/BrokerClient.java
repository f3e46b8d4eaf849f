package dev.boltmem.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Json;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscribers;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** The few REST calls that doctor makes. Each has a deadline, and fails with the broker's own explanation. */
final class BrokerClient {
    /** Nothing listens at the URL. Any other failure means that a broker may well be running. */
    static final class Absent extends IOException {
        Absent(URI url) {
            super("no broker answers at " + url);
        }
    }

    static final class Refused extends IOException {
        private final int status;

        Refused(int status, String detail) {
            super("the broker answered " + status + ": " + detail);
            this.status = status;
        }

        int status() {
            return status;
        }
    }

    private static final long SLOWEST_BYTES_PER_SECOND = 4 * Sizes.MIB;

    private final URI url;
    private final @Nullable String token;
    private final Duration timeout;
    private final HttpClient http;

    BrokerClient(URI url, @Nullable String token, @Nullable SSLContext tls, Duration timeout) {
        HttpClient.Builder builder =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).proxy(HttpClient.Builder.NO_PROXY);
        http = (tls == null ? builder : builder.sslContext(tls)).build();
        this.url = url;
        this.token = token;
        this.timeout = timeout;
    }

    URI url() {
        return url;
    }

    JsonNode get(String path) throws IOException {
        return parse(send(request(path), 0, BodyHandlers.ofString()));
    }

    /** {@code bytes} is how much memory the call may have to make, which takes time. */
    JsonNode post(String path, Object body, long bytes) throws IOException {
        HttpRequest.Builder request = request(path)
                .header("Content-Type", "application/json")
                .POST(BodyPublishers.ofString(Json.MAPPER.writeValueAsString(body)));
        return parse(send(request, bytes, BodyHandlers.ofString()));
    }

    void delete(String path) throws IOException {
        send(request(path).DELETE(), 0, BodyHandlers.ofString());
    }

    void upload(String path, Supplier<InputStream> bytes, long size) throws IOException {
        HttpRequest.BodyPublisher body = BodyPublishers.fromPublisher(BodyPublishers.ofInputStream(bytes), size);
        send(request(path).PUT(body), size, BodyHandlers.ofString());
    }

    void download(String path, long size, Consumer<byte[]> sink) throws IOException {
        send(
                request(path),
                size,
                reply -> reply.statusCode() == 200
                        ? BodySubscribers.mapping(
                                BodySubscribers.ofByteArrayConsumer(chunk -> chunk.ifPresent(sink)), done -> "")
                        : BodySubscribers.ofString(UTF_8));
    }

    private HttpRequest.Builder request(String path) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + path));
        return token == null ? request : request.header("Authorization", "Bearer " + token);
    }

    private String send(HttpRequest.Builder request, long bytes, BodyHandler<String> handler) throws IOException {
        long seconds = timeout.toSeconds() + bytes / SLOWEST_BYTES_PER_SECOND;
        CompletableFuture<HttpResponse<String>> reply = http.sendAsync(request.build(), handler);
        try {
            HttpResponse<String> response = reply.get(seconds, TimeUnit.SECONDS);
            if (response.statusCode() / 100 != 2) {
                throw new Refused(response.statusCode(), detailOf(response.body()));
            }
            return response.body();
        } catch (ExecutionException failure) {
            throw failure.getCause() instanceof ConnectException
                    ? new Absent(url)
                    : new IOException("the call to " + url + " failed: " + Text.causeOf(failure), failure);
        } catch (TimeoutException late) {
            throw new IOException(url + " gave no answer in " + seconds + " s", late);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
            throw new IOException("doctor was interrupted", closing);
        } finally {
            reply.cancel(true);
        }
    }

    private JsonNode parse(String body) throws IOException {
        try {
            return Json.MAPPER.readTree(body);
        } catch (JacksonException malformed) {
            throw new IOException(url + " answered " + Text.quote(body) + ", which is not JSON", malformed);
        }
    }

    private static String detailOf(String body) {
        try {
            return Json.MAPPER.readTree(body).path("detail").stringValueOpt().orElse(Text.quote(body));
        } catch (JacksonException malformed) {
            return Text.quote(body);
        }
    }
}
