package dev.boltmem.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.common.Json;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.wire.Message;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.JsonNode;

@TestInstance(PER_CLASS)
class WorkerSocketTest {
    private static final int TIMEOUT_MS = (int) Eventually.PATIENCE.toMillis();

    private final TestBroker broker = TestBroker.start("solo");

    @AfterEach
    void emptyOut() {
        broker.emptyOut();
    }

    @AfterAll
    void stop() {
        broker.close();
    }

    private static Message call(NativeSocket socket, String op, String json) throws IOException {
        socket.write(Message.encode(op, 1, Json.MAPPER.readTree(json.replace('\'', '"'))), TIMEOUT_MS);
        return Message.read(socket, 1 << 20, TIMEOUT_MS);
    }

    private static JsonNode ok(Message reply) {
        assertThat(reply.op()).as(reply.body(JsonNode.class).toString()).isEqualTo("ok");
        return reply.body(JsonNode.class);
    }

    private static String error(Message reply) {
        assertThat(reply.op()).isEqualTo("error");
        return reply.body(Problem.Body.class).detail();
    }

    private NativeSocket connect(String hello) throws IOException {
        NativeSocket socket = NativeSocket.connect(broker.socket(), TIMEOUT_MS);
        assertThat(ok(call(socket, "hello", hello)).get("epoch"))
                .isEqualTo(broker.json("/node").get("epoch"));
        return socket;
    }

    @Test
    void aWorkerSharesBytesThroughTheDescriptorAndItsRegionsEndWithIt() throws IOException {
        try (NativeSocket worker = connect("{'version': 1}")) {
            ok(call(worker, "create", "{'region': {'size': 1, 'name': 'scratch'}}"));
            JsonNode region = ok(call(worker, "create", "{'region': {'size': 3, 'name': 'kv'}}"))
                    .get("region");
            assertThat(region.at("/owner/pid").asLong())
                    .isEqualTo(ProcessHandle.current().pid());

            JsonNode slab = ok(call(worker, "map", "{'slab': " + region.at("/handle/slab") + "}"));
            try (SharedMemory memory =
                    SharedMemory.attach(worker.takePassed(), slab.get("size").asLong())) {
                RawMemory.view(memory.address() + region.at("/handle/offset").asLong(), 3)
                        .put(new byte[] {1, 2, 3});
            }
            assertThat(ok(call(worker, "keep", "{'region': 'kv'}")).get("owner").isNull())
                    .isTrue();
            assertThat(broker.json("/holds").get("holds").findValuesAsString("kind"))
                    .containsExactly("worker", "worker");
        }
        Eventually.holds(() -> broker.get("/regions/scratch").expect(404));
        assertThat(broker.read("kv")).containsExactly(1, 2, 3);
    }

    @Test
    void severalRegionsAreKeptTogetherOrNotAtAll() throws IOException {
        try (NativeSocket worker = connect("{'version': 1}")) {
            ok(call(worker, "create", "{'region': {'size': 1, 'name': 'whole'}}"));
            ok(call(worker, "create", "{'region': {'size': 1, 'name': 'part'}}"));
            assertThat(error(call(worker, "keep", "{'region': 'whole', 'with': ['part', 'missing']}")))
                    .contains("missing");
            assertThat(broker.json("/regions").findValues("owner")).noneMatch(JsonNode::isNull);

            ok(call(worker, "keep", "{'region': 'whole', 'with': ['part']}"));
            assertThat(broker.json("/regions").findValues("owner")).hasSize(2).allMatch(JsonNode::isNull);
        }
    }

    @Test
    void workersThatStallInTheLargestFrameHoldUpNoOther() throws IOException {
        String open = "{'region': 'mine'}";
        byte[] largest =
                Frame.encode("open", 7, Frame.json(open + " ".repeat(Limits.WORKER_FRAME_BYTES - 7 - open.length())));
        List<NativeSocket> stalled = new ArrayList<>();
        try (NativeSocket worker = connect("{'version': 1}")) {
            ok(call(worker, "create", "{'region': {'size': 1, 'name': 'mine'}}"));
            while (stalled.size() < 64) {
                stalled.add(connect("{'version': 1}"));
                // More than the kernel buffers, so the broker has begun to read when this returns.
                stalled.get(stalled.size() - 1).write(Arrays.copyOf(largest, largest.length - 1), TIMEOUT_MS);
            }

            worker.write(largest, TIMEOUT_MS);
            Message reply = Message.read(worker, 1 << 20, TIMEOUT_MS);
            assertThat(reply.id()).isEqualTo(7);
            ok(reply);
            ok(call(worker, "describe", "{'hold': 1}"));
        } finally {
            stalled.forEach(NativeSocket::close);
        }
    }

    @Test
    void aConnectionForTransfersStartsAndAwaitsThemAndIsNoWorker() throws IOException {
        broker.create("source", new byte[] {1, 2, 3});
        try (NativeSocket line = connect("{'version': 1, 'transfers': true}")) {
            String copy = "{'source': {'region': 'source'}, 'destination': {'region': 'copy', 'create': true}";
            assertThat(error(call(line, "start", copy + ", 'sael': true}"))).contains("sael");
            assertThat(error(call(line, "create", "{'region': {'size': 1}}"))).contains("start and await");
            assertThat(error(call(line, "await", "{'transfer': 't_1', 'waitMs': 1001}")))
                    .contains("1000");
            broker.get("/regions/copy").expect(404);

            JsonNode id = ok(call(line, "start", copy + "}")).get("id");
            Eventually.holds(() -> assertThat(ok(call(line, "await", "{'transfer': " + id + ", 'waitMs': 1000}")))
                    .hasToString(broker.awaitTransfer(id.asString()).toString()));
            assertThat(broker.read("copy")).containsExactly(1, 2, 3);
            Eventually.holds(() ->
                    assertThat(broker.json("/node").get("workers").asInt()).isZero());
        }
    }

    @Test
    void aConnectionForTransfersNeedsTheToken() throws IOException {
        try (TestBroker locked = TestBroker.start("locked", "boltmem.token=main", "boltmem.metrics-token=scrape")) {
            for (String token : List.of("null", "'mai'", "'scrape'", "'main'")) {
                try (NativeSocket line = NativeSocket.connect(locked.socket(), TIMEOUT_MS)) {
                    Message reply = call(line, "hello", "{'version': 1, 'transfers': true, 'token': " + token + "}");
                    assertThat(reply.body(JsonNode.class).path("code").asString(reply.op()))
                            .isEqualTo(token.equals("'main'") ? "ok" : "unauthorized");
                }
            }
            try (NativeSocket worker = NativeSocket.connect(locked.socket(), TIMEOUT_MS)) {
                ok(call(worker, "hello", "{'version': 1}"));
                assertThat(error(call(worker, "start", "{}"))).contains("start");
            }
        }
    }

    @Test
    void aRetiredSlabIsAnnounced() throws IOException {
        try (NativeSocket events = connect("{'version': 1, 'events': true}")) {
            JsonNode slab = broker.create("small", 1).at("/handle/slab");
            broker.delete("/regions/small").expect(204);
            broker.create("whole", 256 << 20);

            Message event = Message.read(events, 1024, TIMEOUT_MS);
            assertThat(event.op()).isEqualTo("retired");
            assertThat(event.body(JsonNode.class).get("slab")).isEqualTo(slab);
        }
    }

    @Test
    void aBadRequestIsAnsweredAndTheConnectionLivesOn() throws IOException {
        try (NativeSocket worker = connect("{'version': 1}")) {
            assertThat(error(call(worker, "fly", "{}"))).contains("Unknown operation");
            assertThat(error(call(worker, "create", "{'size': 1}"))).contains("Unknown field");
            assertThat(error(call(worker, "release", "{'hold': 9}"))).contains("no hold 9");
            assertThat(error(call(worker, "map", "{'slab': 'x'}"))).contains("no slab");
            assertThat(error(call(worker, "open", "null"))).contains("JSON object");
            assertThat(ok(call(worker, "create", "{'region': {'size': 1}}"))
                            .get("hold")
                            .asInt())
                    .isOne();
        }
    }

    @Test
    void anotherVersionOrAnOversizedFrameIsToldWhyAndDropped() throws IOException {
        try (NativeSocket worker = NativeSocket.connect(broker.socket(), TIMEOUT_MS)) {
            assertThat(error(call(worker, "hello", "{'version': 2}"))).contains("version 2", "this broker 1");
            assertThatThrownBy(() -> worker.read(1, TIMEOUT_MS)).isInstanceOf(EOFException.class);
        }
        try (NativeSocket worker = connect("{'version': 1}")) {
            worker.write(new byte[] {-1, -1, -1, -1}, TIMEOUT_MS);
            assertThat(error(Message.read(worker, 1024, TIMEOUT_MS))).contains("4294967295 bytes");
        }
    }
}
