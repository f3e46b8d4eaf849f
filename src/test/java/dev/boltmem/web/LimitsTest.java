package dev.boltmem.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.RawHttp;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A broker process at its limits. */
@Tag("long")
class LimitsTest {
    private static final int TIMEOUT_MS = (int) Eventually.PATIENCE.toMillis();

    private final TestBroker far = TestBroker.start("far");
    private final FaultyProxy path = new FaultyProxy(far.peerPort());
    private TestBroker broker;
    private final List<AutoCloseable> connections = new ArrayList<>();

    LimitsTest() throws IOException {}

    @AfterEach
    void theHeapNeverRanOut() throws Exception {
        try (far;
                path;
                TestBroker closed = broker) {
            for (AutoCloseable connection : connections) {
                connection.close();
            }
            assertThat(broker.log()).doesNotContain("OutOfMemoryError", "ERROR");
        }
    }

    private void start(String... settings) {
        broker = TestBroker.startProcess(
                "near",
                Stream.concat(Stream.of(TestBroker.G1, path.peersSetting()), Stream.of(settings))
                        .toArray(String[]::new));
        broker.awaitLinkWith(far, "tcp");
        far.create("source", 8 << 20);
        broker.create("inbox", 8 << 20);
        broker.create("one", 1);
    }

    @Test
    void theDefaultHeapHoldsThousandsOfOpenRequestsAndTheLargestBodies() throws IOException {
        start(TestBroker.FULL_HEAP);
        List<RawHttp> heads = beginHeads(512);
        List<RawHttp> uploads = open(4096, "PUT /regions/one/data", "Content-Length: 1");
        List<RawHttp> waits = open(Limits.WAITERS, "GET /regions/one?signal=1&waitMs=600000");
        awaitOpenRequests(uploads.size() + waits.size());
        assertThat(refusal(broker.get("/regions/one?signal=1&waitMs=1"))).contains("8192 calls are waiting");
        othersAreServed();
        broker.get("/regions/one/data").expect(200);
        sendTheLargestBodiesAtOnce();

        for (RawHttp head : heads) {
            head.send("Host: localhost\r\n\r\n").reply().expect(200);
        }
        for (RawHttp upload : uploads) {
            upload.send("x").reply().expect(204);
        }
        broker.post("/regions/one/signal", "{'value': 1}").expect(200);
        for (RawHttp wait : waits) {
            wait.reply().expect(200);
        }
        awaitOpenRequests(0);
    }

    @Test
    void theLimitsThatGrowWithTheHeapFitASmallOneAndAreRefusedWithTheirCause() throws IOException {
        start();
        fillTheHistory();
        List<String> queued = fillTheQueue();
        fillTheCatalog();
        fillTheHolds();
        fillTheBodies();
        othersAreServed();

        path.heal();
        queued.forEach(id ->
                assertThat(broker.awaitTransfer(id).get("state").asString()).isEqualTo("succeeded"));
        broker.transfer(pull(Limits.SEGMENTS)).expect(200);
        broker.transfer("{'source': {'region': 'inbox'}, 'destination': {'node': 'far', 'region': 'source'}, "
                        + segments(Limits.SEGMENTS) + "}")
                .expect(200);
        broker.delete("/regions/labelled-0").expect(204);
        broker.post("/regions", labelled(0)).expect(201);
    }

    private void othersAreServed() {
        assertThat(broker.json("/actuator/health").get("status").asString()).isEqualTo("UP");
        broker.post("/regions/one/renew", "{'ttlSeconds': 999}").expect(200);
    }

    private static String refusal(Reply reply) {
        return reply.problem(413, "limit_exceeded");
    }

    private List<RawHttp> open(int count, String call, String... headers) throws IOException {
        List<RawHttp> opened = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            opened.add(RawHttp.begin(broker, call, headers));
        }
        connections.addAll(opened);
        return opened;
    }

    private void awaitOpenRequests(int count) {
        Eventually.holds(
                () -> assertThat(broker.metric("boltmem_requests_open")).isEqualTo(count));
    }

    /** Backwards, so that they are sorted and cannot be merged. */
    private static String segments(int count) {
        return IntStream.range(0, count)
                .mapToObj(at -> "[" + 2 * at + "," + 2 * (count - at) + ",1]")
                .collect(Collectors.joining(",", "'segments': [", "]"));
    }

    private static String pull(int count) {
        return "{'source': {'node': 'far', 'region': 'source'}, 'destination': {'region': 'inbox'},"
                + " 'timeoutMs': 600000, " + segments(count) + "}";
    }

    /** Those that follow a source outlive their transfer, and must not keep its segments. */
    private void fillTheHistory() {
        String followed = "{'source': {'region': 'inbox'}, 'destination': {'create': true, 'follow': true}, "
                + segments(Limits.SEGMENTS) + "}";
        String first = broker.transfer(followed).expect(200).json().get("id").asString();
        for (int i = 0; i < 5; i++) {
            broker.transfer(followed).expect(200);
        }
        String name = "n".repeat(Limits.NAME_LENGTH);
        broker.create(name, 1);
        String copy = "{'source': {'region': '" + name + "'}, 'destination': {'region': '" + name + "'}}";
        IntStream.range(0, 3700).parallel().forEach(i -> broker.startTransfer(copy));
        Eventually.holds(() -> broker.get("/transfers/" + first).problem(404, "transfer_not_found"));
    }

    private List<String> fillTheQueue() {
        path.stallAfter(0);
        List<String> queued = new ArrayList<>();
        queued.add(broker.startTransfer("{'source': {'node': 'far', 'region': 'source'},"
                + " 'destination': {'region': 'inbox'}, 'timeoutMs': 600000}"));
        path.awaitStall();
        String largest = pull(Limits.SEGMENTS);
        queued.add(broker.startTransfer(largest));
        queued.add(broker.startTransfer(largest));
        assertThat(refusal(broker.post("/transfers", largest))).contains("queued transfers take 12", "16 MiB");
        queued.add(broker.startTransfer(pull(170_000)));
        return queued;
    }

    private static String labelled(int number) {
        return IntStream.range(0, Limits.LABELS)
                .mapToObj(key -> "'" + key + "': '" + "語".repeat(Limits.LABEL_VALUE_LENGTH) + "'")
                .collect(Collectors.joining(",", "{'size': 1, 'name': 'labelled-" + number + "', 'labels': {", "}}"));
    }

    private void fillTheCatalog() {
        int made = 0;
        Reply reply = broker.post("/regions", labelled(made));
        while (reply.status() == 201) {
            reply = broker.post("/regions", labelled(++made));
        }
        assertThat(refusal(reply)).contains("Regions and their labels", "64 MiB");
        assertThat(made).isBetween(800, 1024);
        broker.get("/regions/labelled-" + made).expect(404);
    }

    private void fillTheHolds() throws IOException {
        NativeSocket worker = NativeSocket.connect(broker.socket(), TIMEOUT_MS);
        connections.add(worker);
        worker.write(Message.encode("hello", 1, Map.of("version", 1)), TIMEOUT_MS);
        Message.read(worker, 1 << 20, TIMEOUT_MS);
        byte[] unanswered = Message.encode("open", 0, Map.of("region", "one"));
        for (int i = 0; i < 65_536; i++) {
            worker.write(unanswered, TIMEOUT_MS);
        }
        worker.write(Message.encode("open", 2, Map.of("region", "one")), TIMEOUT_MS);
        assertThat(Message.read(worker, 1 << 20, TIMEOUT_MS)
                        .body(Problem.Body.class)
                        .detail())
                .contains("65536 holds");
    }

    private void fillTheBodies() throws IOException {
        String spaces = " ".repeat(20 << 20);
        try (RawHttp stalled = RawHttp.begin(broker, "POST /transfers", "Content-Length: " + (spaces.length() + 1))) {
            stalled.send(spaces);
            Eventually.holds(() ->
                    assertThat(refusal(broker.post("/transfers", spaces))).contains("JSON bodies", "32 MiB", "-Xmx"));
        }
        Eventually.holds(() -> broker.post("/transfers", spaces).problem(400, "invalid_request"));
    }

    private List<RawHttp> beginHeads(int count) throws IOException {
        List<RawHttp> begun = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            begun.add(new RawHttp(broker).send("GET /regions/one HTTP/1.1\r\n"));
        }
        connections.addAll(begun);
        return begun;
    }

    private void sendTheLargestBodiesAtOnce() {
        String transfer = pull(Limits.SEGMENTS).replace('\'', '"');
        byte[] padded = (" ".repeat(Limits.TRANSFER_BODY_BYTES - transfer.length()) + transfer).getBytes(UTF_8);
        byte[] longName = ("{\"transport\": \"" + "x".repeat(20_000_000) + "\"}").getBytes(UTF_8);
        byte[] manyObjects = ("{\"size\": [" + "{},".repeat(87_000) + "{}]}").getBytes(UTF_8);
        List<CompletableFuture<Reply>> transfers = atOnce(8, () -> post("/transfers", padded));
        List<CompletableFuture<Reply>> names = atOnce(2, () -> post("/transfers", longName));
        List<CompletableFuture<Reply>> creates = atOnce(12, () -> post("/regions", manyObjects));

        broker.get("/actuator/health").expect(200);
        transfers.forEach(reply -> reply.join().expect(202));
        names.forEach(reply -> assertThat(refusal(reply.join())).contains("String value length"));
        creates.forEach(reply -> reply.join().problem(400, "invalid_request"));
    }

    private CompletableFuture<Reply> post(String call, byte[] body) {
        return broker.sendLater("POST", call, HttpRequest.BodyPublishers.ofByteArrays(List.of(body)));
    }

    private static List<CompletableFuture<Reply>> atOnce(int count, Supplier<CompletableFuture<Reply>> request) {
        return Stream.generate(request).limit(count).toList();
    }
}
