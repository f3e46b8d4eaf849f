package dev.boltmem.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A client that sends what a user types. In JSON bodies, single quotes stand for double ones. */
public class Rest {
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    private final int port;

    public Rest(int port) {
        this.port = port;
    }

    public int port() {
        return port;
    }

    public String url() {
        return "http://127.0.0.1:" + port;
    }

    public CompletableFuture<Reply> sendLater(
            String method, String path, HttpRequest.BodyPublisher body, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url() + path))
                .method(method, body)
                .timeout(Eventually.PATIENCE.multipliedBy(2));
        if (headers.length > 0) {
            request.headers(headers);
        }
        return HTTP.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
                .thenApply(response -> new Reply(response.statusCode(), response.body(), response.headers()));
    }

    public Reply send(String method, String path, byte[] body, String... headers) {
        return sendLater(method, path, HttpRequest.BodyPublishers.ofByteArray(body), headers)
                .join();
    }

    public CompletableFuture<Reply> getLater(String path) {
        return sendLater("GET", path, HttpRequest.BodyPublishers.noBody());
    }

    public Reply get(String path, String... headers) {
        return send("GET", path, new byte[0], headers);
    }

    public Reply post(String path, String json, String... headers) {
        return send("POST", path, json.replace('\'', '"').getBytes(UTF_8), headers);
    }

    public Reply put(String path, byte[] body, String... headers) {
        return send("PUT", path, body, headers);
    }

    public Reply delete(String path, String... headers) {
        return send("DELETE", path, new byte[0], headers);
    }

    public JsonNode json(String path) {
        return get(path).expect(200).json();
    }

    public JsonNode create(String name, long size) {
        return post("/regions", "{'name': '" + name + "', 'size': " + size + "}")
                .expect(201)
                .json();
    }

    public JsonNode create(String name, byte[] bytes) {
        JsonNode region = create(name, bytes.length);
        put("/regions/" + name + "/data", bytes).expect(204);
        return region;
    }

    public byte[] read(String ref) {
        return get("/regions/" + ref + "/data").expect(200).bytes();
    }

    /** Submits a transfer and waits for its end. */
    public Reply transfer(String json) {
        return post("/transfers?waitMs=" + Eventually.PATIENCE.toMillis(), json);
    }

    public String startTransfer(String json) {
        Reply reply = post("/transfers", json);
        assertThat(reply.status()).as(reply.text()).isIn(200, 202);
        return reply.json().get("id").asString();
    }

    public JsonNode awaitTransfer(String id) {
        return json("/transfers/" + id + "?waitMs=" + Eventually.PATIENCE.toMillis());
    }

    /** The sum of a metric's series whose labels contain all of these, each written as {@code key="value"}. */
    public double metric(String name, String... labels) {
        double[] values = get("/actuator/prometheus")
                .expect(200)
                .text()
                .lines()
                .filter(line -> line.startsWith(name + "{") || line.startsWith(name + " "))
                .filter(line -> Arrays.stream(labels).allMatch(label -> line.contains(label.replace('\'', '"'))))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .toArray();
        assertThat(values).as("series of %s %s", name, List.of(labels)).isNotEmpty();
        return Arrays.stream(values).sum();
    }

    /** The peer's entry in {@code /peers}, or a missing node. */
    public JsonNode peer(String node) {
        return json("/peers")
                .get("peers")
                .valueStream()
                .filter(peer -> peer.path("node").asString("").equals(node))
                .findFirst()
                .orElse(JsonMapper.shared().missingNode());
    }

    public List<JsonNode> links(String node, String transport) {
        return peer(node)
                .path("links")
                .valueStream()
                .filter(link -> link.get("transport").asString().equals(transport))
                .toList();
    }

    public void awaitLinks(String node, String transport, int count) {
        Eventually.holds(() -> assertThat(links(node, transport))
                .as(() -> json("/peers") + " " + json("/devices").get("verbs"))
                .filteredOn(link -> link.get("state").asString().equals("up"))
                .hasSize(count));
    }

    /** Deletes every region, and checks that all memory and holds then come back. */
    public void emptyOut() {
        json("/regions?limit=10000")
                .get("regions")
                .forEach(region -> delete("/regions/" + region.get("id").asString()));
        awaitEmpty();
    }

    public void awaitEmpty() {
        Eventually.holds(() -> {
            assertThat(json("/holds").get("holds")).isEmpty();
            assertThat(json("/node").get("usedBytes").asLong()).isZero();
        });
    }
}
