package dev.boltmem.app;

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
import org.junit.jupiter.api.Test;

/** A broker process with a heap of 256 MB, at every limit at once. */
class SmallHeapTest {
    private static final int OF_A_KIND = 2048;
    private static final int IN_ALL = 2304;
    private static final int HEADS = 256;
    private static final int TIMEOUT_MS = (int) Eventually.PATIENCE.toMillis();

    private final TestBroker far = TestBroker.start("far");
    private final FaultyProxy path = new FaultyProxy(far.peerPort());
    private final TestBroker small = TestBroker.startProcess("small", TestBroker.G1, path.peersSetting());
    private final List<AutoCloseable> connections = new ArrayList<>();

    SmallHeapTest() throws IOException {}

    @AfterEach
    void theHeapNeverRanOut() throws Exception {
        try (far;
                path;
                small) {
            for (AutoCloseable connection : connections) {
                connection.close();
            }
            assertThat(small.log()).doesNotContain("OutOfMemoryError", "ERROR");
        }
    }

    @Test
    void everyLimitAtOnceFitsAndIsRefusedWithItsCause() throws IOException {
        small.awaitLinkWith(far, "tcp");
        far.create("source", 8 << 20);
        small.create("inbox", 8 << 20);
        small.create("one", 1);

        fillTheHistory();
        List<String> queued = fillTheQueue();
        fillTheCatalog();
        fillTheHolds();
        fillTheUnfinishedHeads();
        List<RawHttp> uploads = open(OF_A_KIND, "PUT /regions/one/data", "Content-Length: 1");
        awaitOpenRequests(OF_A_KIND);
        assertThat(refusal(small.put("/regions/one/data", new byte[1]))).contains("2048 uploads", "-Xmx");
        othersAreServed();
        for (RawHttp upload : uploads) {
            upload.send("x").reply().expect(204);
        }
        awaitOpenRequests(0);

        List<RawHttp> waits = open(OF_A_KIND, "GET /regions/one?signal=1&waitMs=600000");
        awaitOpenRequests(OF_A_KIND);
        assertThat(refusal(small.get("/regions/one?signal=1&waitMs=1"))).contains("2048 calls are waiting");
        othersAreServed();
        small.put("/regions/one/data", new byte[1]).expect(204);
        open(IN_ALL - OF_A_KIND - 32, "PUT /regions/one/data", "Content-Length: 1");
        sendTheLargestBodiesAtOnce();
        open(32, "GET /transfers/" + queued.get(0) + "?waitMs=600000");
        awaitOpenRequests(IN_ALL);
        assertThat(refusal(small.get("/regions/one/data"))).contains("all 2304 places");
        othersAreServed();

        small.post("/regions/one/signal", "{'value': 1}").expect(200);
        for (RawHttp wait : waits) {
            wait.reply().expect(200);
        }
        path.heal();
        queued.forEach(id ->
                assertThat(small.awaitTransfer(id).get("state").asString()).isEqualTo("succeeded"));
        small.transfer(pull(Limits.SEGMENTS)).expect(200);
        small.transfer("{'source': {'region': 'inbox'}, 'destination': {'node': 'far', 'region': 'source'}, "
                        + segments(Limits.SEGMENTS) + "}")
                .expect(200);
        small.delete("/regions/labelled-0").expect(204);
        small.post("/regions", labelled(0)).expect(201);
    }

    private void othersAreServed() {
        assertThat(small.json("/actuator/health").get("status").asString()).isEqualTo("UP");
        small.post("/regions/one/renew", "{'ttlSeconds': 999}").expect(200);
    }

    private static String refusal(Reply reply) {
        return reply.problem(413, "limit_exceeded");
    }

    private List<RawHttp> open(int count, String call, String... headers) throws IOException {
        List<RawHttp> opened = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            opened.add(RawHttp.begin(small, call, headers));
        }
        connections.addAll(opened);
        return opened;
    }

    private void awaitOpenRequests(int count) {
        Eventually.holds(() -> assertThat(small.metric("boltmem_requests_open")).isEqualTo(count));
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
        String first = small.transfer(followed).expect(200).json().get("id").asString();
        for (int i = 0; i < 5; i++) {
            small.transfer(followed).expect(200);
        }
        String name = "n".repeat(Limits.NAME_LENGTH);
        small.create(name, 1);
        String copy = "{'source': {'region': '" + name + "'}, 'destination': {'region': '" + name + "'}}";
        IntStream.range(0, 3700).parallel().forEach(i -> small.startTransfer(copy));
        Eventually.holds(() -> small.get("/transfers/" + first).problem(404, "transfer_not_found"));
    }

    private List<String> fillTheQueue() {
        path.stallAfter(0);
        List<String> queued = new ArrayList<>();
        queued.add(small.startTransfer("{'source': {'node': 'far', 'region': 'source'},"
                + " 'destination': {'region': 'inbox'}, 'timeoutMs': 600000}"));
        path.awaitStall();
        String largest = pull(Limits.SEGMENTS);
        queued.add(small.startTransfer(largest));
        queued.add(small.startTransfer(largest));
        assertThat(refusal(small.post("/transfers", largest))).contains("queued transfers take 12", "16 MiB");
        queued.add(small.startTransfer(pull(170_000)));
        return queued;
    }

    private static String labelled(int number) {
        return IntStream.range(0, Limits.LABELS)
                .mapToObj(key -> "'" + key + "': '" + "語".repeat(Limits.LABEL_VALUE_LENGTH) + "'")
                .collect(Collectors.joining(",", "{'size': 1, 'name': 'labelled-" + number + "', 'labels': {", "}}"));
    }

    private void fillTheCatalog() {
        int made = 0;
        Reply reply = small.post("/regions", labelled(made));
        while (reply.status() == 201) {
            reply = small.post("/regions", labelled(++made));
        }
        assertThat(refusal(reply)).contains("Regions and their labels", "24 MiB");
        assertThat(made).isBetween(300, 384);
        small.get("/regions/labelled-" + made).expect(404);
    }

    private void fillTheHolds() throws IOException {
        NativeSocket worker = NativeSocket.connect(small.socket(), TIMEOUT_MS);
        connections.add(worker);
        worker.write(Message.encode("hello", 1, Map.of("version", 1)), TIMEOUT_MS);
        Message.read(worker, 1 << 20, TIMEOUT_MS);
        byte[] unanswered = Message.encode("open", 0, Map.of("region", "one"));
        for (int i = 0; i < 49_152; i++) {
            worker.write(unanswered, TIMEOUT_MS);
        }
        worker.write(Message.encode("open", 2, Map.of("region", "one")), TIMEOUT_MS);
        assertThat(Message.read(worker, 1 << 20, TIMEOUT_MS)
                        .body(Problem.Body.class)
                        .detail())
                .contains("49152 holds");
    }

    private void fillTheUnfinishedHeads() throws IOException {
        List<RawHttp> begun = beginHeads(HEADS + 10);
        Eventually.holds(() -> assertThat(begun).filteredOn(RawHttp::wasClosed).hasSize(10));
        othersAreServed();
        for (RawHttp head : begun) {
            if (!head.wasClosed()) {
                head.send("Host: localhost\r\n\r\n").reply().expect(200);
            }
        }
        List<RawHttp> again = beginHeads(HEADS + 1);
        Eventually.holds(() -> assertThat(again).filteredOn(RawHttp::wasClosed).hasSize(1));
    }

    private List<RawHttp> beginHeads(int count) throws IOException {
        List<RawHttp> begun = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            begun.add(new RawHttp(small).send("GET /regions/one HTTP/1.1\r\n"));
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

        small.get("/actuator/health").expect(200);
        transfers.forEach(reply -> assertThat(refusal(reply.join())).containsAnyOf("queued transfers", "be parsed"));
        names.forEach(reply -> assertThat(refusal(reply.join())).containsAnyOf("String value length", "be parsed"));
        creates.forEach(reply -> assertThat(reply.join().status()).isIn(400, 413));
    }

    private CompletableFuture<Reply> post(String call, byte[] body) {
        return small.sendLater("POST", call, HttpRequest.BodyPublishers.ofByteArrays(List.of(body)));
    }

    private static List<CompletableFuture<Reply>> atOnce(int count, Supplier<CompletableFuture<Reply>> request) {
        return Stream.generate(request).limit(count).toList();
    }
}
