package dev.boltmem.peer;

import static dev.boltmem.testing.GuardedRegion.SIZE;
import static dev.boltmem.testing.Mutator.fuzz;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.GuardedRegion;
import dev.boltmem.testing.Mutator;
import dev.boltmem.testing.NoLoggedErrors;
import dev.boltmem.testing.Reply;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Whatever comes to the peer port gets a right result or a clear refusal, and harms nothing else. */
class PeerFuzzTest extends WrongPeerTestBase {
    private record Call(String op, String body) {}

    private static final String HELLO =
            "{'node': 'a', 'epoch': 'e', 'peerPort': 1, 'session': 's', 'purpose': 'control'}";
    private static final String PROBLEM =
            "{'type': 'urn:boltmem:no_room', 'title': 'No room', 'status': 507, 'code': 'no_room', 'detail': 'Full.'}";
    private static final String REGION = """
            {'id': 'r_a_1', 'name': 'far', 'node': 'a', 'size': 8, 'sealed': false, 'signal': 0, 'dtype': 'uint8',
             'shape': [8], 'labels': {'k': 'v'}, 'expiresAt': '2030-01-01T00:00:00Z', 'owner': {'worker': 'w', 'pid': 1},
             'handle': {'socket': 's', 'slab': 's', 'offset': 0}, 'registrations': {'metal': null},
             'unavailable': {'metal': 'No.'}}""";

    private static String order(String source, String destination, String rest) {
        return "{'id': 'ID', 'source': %s, 'destination': {'node': 'm', %s}, %s, 'timeoutMs': 60000}"
                .formatted(source, destination, rest);
    }

    private static String report(String id, String state, String error) {
        return """
                {'id': '%s', 'state': '%s', 'transport': 'tcp', 'relays': ['b'], 'destinationId': 'r_a_1', 'bytes': 9,
                 'bytesDone': 9, 'fallback': {'kind': 'no_link', 'reason': 'None.'}, 'error': %s}""".formatted(id, state, error);
    }

    private static List<Call> calls(long lease) {
        String existing = "'region': 'target', 'create': false, 'follow': false";
        String made = "'region': 'ID', 'create': true, 'ttlSeconds': 600, 'follow': true";
        String far = "{'node': 'a', 'region': 'far'}";
        String leased = "{'node': 'a', 'region': 'far', 'lease': " + ScriptedPeer.LEASE + "}";
        String segments = "'segments': [0, 100, 50, 500, 19000, 1000], 'seal': false";
        String edges = "[{'to': 'm', 'transport': 'tcp', 'up': true}, {'to': 'a', 'transport': 'rdma', 'up': true,"
                + " 'device': 'x', 'toDevice': 'y'}]";
        return List.of(
                new Call("transfer.start", order(leased, existing, segments + ", 'transport': 'tcp', 'signal': 1")),
                new Call("transfer.start", order(leased, made, "'seal': true")),
                new Call("transfer.start", order(far, made + ", 'replicaOf': 'r_a_1'", segments)),
                new Call("transfer.start", order("{'node': 'm', 'region': 'target'}", existing, segments)),
                new Call("transfer.report", report("t", "failed", PROBLEM)),
                new Call("transfer.cancel", "{'id': 'ID'}"),
                new Call(
                        "relay.stage", "{'hops': ['a'], 'transport': 'tcp', 'lease': 7, 'pieces': [9, 0, 5, 0, 5, 5]}"),
                new Call("region.get", "{'region': 'target', 'signal': 0, 'sealed': false, 'checksum': false}"),
                new Call("region.get", "{'region': 'target', 'waitMs': 1, 'ticket': 1}"),
                new Call(
                        "region.list",
                        "{'labels': ['k=v'], 'search': 't', 'newestFirst': true, 'after': null, 'limit': 2}"),
                new Call("region.abandon", "{'ticket': 1}"),
                new Call("region.delete", "{'region': 'ID'}"),
                new Call("source.open", "{'transfer': 'ID', 'region': 'target'}"),
                new Call("source.close", "{'number': " + lease + "}"),
                new Call("cache.find", "{'keys': '" + "A".repeat(43) + "=', 'snapshot': false}"),
                new Call(
                        "cache.open",
                        "{'key': 'K', 'parent': null, 'identity': 'K', 'size': 5}".replace("K", "0".repeat(64))),
                new Call("cache.clear", "{'identity': '" + "0".repeat(64) + "'}"),
                new Call("source.watch", "{'follow': 1, 'region': 'target'}"),
                new Call("source.unwatch", "{'follow': 1}"),
                new Call("source.gone", "{'follow': 1, 'reason': 'Deleted.'}"),
                new Call("mesh.advert", "{'node': 'a', 'sequence': SEQUENCE, 'edges': " + edges + "}"),
                new Call("mesh.advert", "{'node': 'm', 'sequence': SEQUENCE, 'edges': " + edges + "}"),
                new Call(
                        "rdma.offers",
                        "{'ports': [{'device': 'x', 'generation': 1, 'gid': '00000000000000000000ffff7f000001',"
                                + " 'thunderbolt': false, 'reliable': true}], 'troubles': ''}"),
                new Call("stream.callBack", "{'number': 1, 'purpose': 'tcp:toDialer1'}"));
    }

    private static String fresh(Call call, int number) {
        return call.body().replace("ID", "n" + number).replace("SEQUENCE", String.valueOf(number));
    }

    @Test
    void aDamagedHandshakeLearnsNothing() {
        fuzz(120, mutator -> {
            try (PeerConnection stranger = new PeerConnection(port)) {
                byte[] good = stranger.handshake(Frame.json(HELLO));
                byte[] damaged = mutator.bytes(good);
                if (!Arrays.equals(Arrays.copyOf(damaged, good.length), good)) {
                    assertThat(stranger.finishWith(damaged)).isEmpty();
                }
            }
        });
    }

    @Test
    void helloAndVerdictWithTheRightProof() {
        fuzz(120, mutator -> {
            boolean inHello = mutator.below(4) > 0;
            byte[] verdict = inHello ? Frame.json("{}") : mutator.json("{'objection': null}");
            try (PeerConnection peer = new PeerConnection(port)) {
                peer.finishWith(Mutator.join(
                        peer.handshake(inHello ? mutator.json(HELLO) : Frame.json(HELLO)),
                        Frame.checked(Frame.encode("verdict", 0, verdict))));
            }
        });
    }

    @Test
    void thePurposesOfStreams() throws IOException {
        try (ScriptedPeer peer = new ScriptedPeer(port)) {
            fuzz(150, mutator -> {
                String kind = mutator.oneOf(List.of("tunnel", "rdma", "tcp", "callBack"));
                byte[] detail = switch (kind) {
                    case "tunnel" -> mutator.json("{'hops': ['b', 'a', 'm']}");
                    case "rdma" ->
                        mutator.json("{'dialerDevice': 'x', 'acceptorDevice': 'y', 'acceptorGeneration': 1,"
                                + " 'reliable': true}");
                    default -> mutator.bytes("toDialer12".getBytes(UTF_8));
                };
                String purpose = JsonMapper.shared().writeValueAsString(kind + ":" + new String(detail, UTF_8));
                String hello = peer.hello("?").replace('\'', '"').replace("\"?\"", purpose);
                try (PeerConnection stream = new PeerConnection(port)) {
                    stream.finishWith(stream.handshake(hello.getBytes(UTF_8)));
                }
            });
        }
    }

    @Test
    void everyCallIsAnsweredWhateverItsBody() {
        fuzz(10, mutator -> {
            try (GuardedRegion target = new GuardedRegion(broker);
                    ScriptedPeer peer = new ScriptedPeer(port)) {
                List<Call> calls = calls(peer.lease("target"));
                for (int i = 0; i < 120; i++) {
                    Call call = mutator.oneOf(calls);
                    peer.callLater(call.op(), mutator.json(fresh(call, mutator.below(1 << 20))))
                            .join()
                            .assertResultOrClearRefusal();
                    NoLoggedErrors.check();
                }
                broker.get("/topology").expect(200);
                broker.get("/holds").expect(200);
            }
        });
    }

    @Test
    void theCallsThatAreDamagedAboveAreGood() throws IOException {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            int number = 0;
            broker.put("/cache/entries/" + "0".repeat(64), new byte[5]).expect(200);
            for (Call call : calls(peer.lease("target"))) {
                assertThat(peer.call(call.op(), fresh(call, ++number)).code())
                        .as("%s", call)
                        .isEqualTo(call.op().equals("region.delete") ? "region_not_found" : null);
            }
        }
    }

    @Test
    void damagedControlFramesEndOnlyTheirSession() {
        fuzz(3, mutator -> {
            try (GuardedRegion target = new GuardedRegion(broker)) {
                for (int i = 0; i < 40; i++) {
                    Call call = mutator.oneOf(calls(1));
                    byte[] frame = Frame.encode(call.op(), mutator.below(2), Frame.json(fresh(call, i)));
                    try (PeerConnection peer = new PeerConnection(port).authenticate(HELLO)) {
                        peer.finishWith(Mutator.join(
                                Frame.checked(Frame.encode("verdict", 0, Frame.json("{}"))),
                                mutator.below(4) == 0
                                        ? mutator.bytes(Frame.checked(frame))
                                        : Frame.checked(mutator.bytes(frame))));
                    }
                }
                awaitNoSession();
            }
        });
    }

    @Test
    void aDamagedReplyIsNeverBlamedOnTheUser() {
        fuzz(4, mutator -> {
            try (GuardedRegion target = new GuardedRegion(broker)) {
                for (int i = 0; i < 40; i++) {
                    try (ScriptedPeer peer = new ScriptedPeer(port)) {
                        Reply reply = switch (mutator.below(3)) {
                            case 0 -> lookUp(peer, mutator);
                            case 1 -> pull(peer, mutator);
                            default -> push(peer, mutator);
                        };
                        assertThat(reply.status()).as(reply.text()).isIn(200, 416, 502, 507);
                    }
                    NoLoggedErrors.check();
                }
            }
        });
    }

    private static void answer(ScriptedPeer peer, String op, String good, Mutator mutator) {
        boolean refuse = mutator.below(5) == 0;
        byte[] body = mutator.json(refuse ? PROBLEM : good);
        peer.on(op, request -> peer.send(refuse ? "error" : "ok", request.id(), body));
    }

    private Reply lookUp(ScriptedPeer peer, Mutator mutator) {
        answer(peer, "region.get", REGION, mutator);
        return broker.get("/regions/far?node=a");
    }

    private Reply pull(ScriptedPeer peer, Mutator mutator) {
        answer(peer, "source.open", ScriptedPeer.LEASE, mutator);
        return broker.transfer("{'source': {'node': 'a', 'region': 'far'}, 'destination': {'region': 'copy"
                + mutator.below(1 << 20) + "', 'create': true}}");
    }

    /** The first answer or a later report is damaged. A good report follows, so the transfer has an end. */
    private Reply push(ScriptedPeer peer, Mutator mutator) {
        boolean first = mutator.below(2) == 0;
        peer.on("transfer.start", order -> {
            String id = order.body().get("id").asString();
            String running = report(id, "running", "null");
            String last = mutator.oneOf(List.of(report(id, "succeeded", "null"), report(id, "failed", PROBLEM)));
            peer.send("ok", order.id(), first ? mutator.json(running) : Frame.json(running));
            if (!first) {
                peer.send("transfer.report", 0, mutator.json(last));
            }
            peer.send("transfer.report", 0, Frame.json(report(id, "succeeded", "null")));
        });
        Reply reply = broker.transfer(PUSH);
        if (reply.status() == 200) {
            JsonNode transfer = reply.json();
            assertThat(transfer.get("state").asString()).isEqualTo("succeeded");
            assertThat(transfer.get("bytesDone").asLong())
                    .isNotNegative()
                    .isEqualTo(transfer.get("bytes").asLong());
        }
        return reply;
    }

    @Test
    void aBatchRequestGetsExactlyItsBytesOrNone() throws IOException {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            long lease = peer.lease("target");
            fuzz(150, mutator -> {
                byte[] pieces = mutator.bytes(ScriptedPeer.bytesOf(0, 100, 19_000, 1000, 16_383, 2));
                long named = mutator.below(20) == 0 ? lease + 1 : lease;
                byte[] received;
                try (PeerConnection stream = peer.openReadingStream()) {
                    received = stream.finishWith(
                            Frame.checked(Frame.withLength(Mutator.join(ScriptedPeer.bytesOf(named), pieces))));
                }
                if (pieces.length % 16 != 0) {
                    assertThat(received).isEmpty();
                } else if (named == lease && bytesOf(pieces) != null) {
                    Bytes.assertSame(received, ScriptedPeer.batchReply(bytesOf(pieces)));
                } else {
                    assertThat(ByteBuffer.wrap(received).getInt()).isEqualTo(-1);
                    assertThat(new String(received, UTF_8)).contains(named == lease ? "out_of_range" : "given");
                }
            });
        }
    }

    /** Null if a piece is outside the target. */
    private static byte[] bytesOf(byte[] pieces) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (ByteBuffer words = ByteBuffer.wrap(pieces); words.hasRemaining(); ) {
            long offset = words.getLong();
            long length = words.getLong();
            if (offset < 0 || offset > SIZE || length < 0 || length > SIZE || offset + length > SIZE) {
                return null;
            }
            bytes.write(GuardedRegion.content(), (int) offset, (int) length);
        }
        return bytes.toByteArray();
    }

    @Test
    void aDamagedBatchIsFetchedAgainOrFailsItsTransfer() throws IOException {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            fuzz(60, mutator -> {
                broker.put("/regions/target/data", GuardedRegion.content()).expect(204);
                boolean refuses = mutator.below(3) == 0;
                CompletableFuture<Void> damaged = new CompletableFuture<>();
                peer.damageNextBatch(good -> {
                    damaged.complete(null);
                    return refuses ? ScriptedPeer.batchRefusal(mutator.json(PROBLEM)) : mutator.bytes(good);
                });

                Reply reply = broker.transfer(PULL);

                assertThat(damaged).isDone();
                if (refuses && reply.status() != 200) {
                    assertThat(reply.status()).as(reply.text()).isIn(502, 507);
                } else {
                    reply.expect(200);
                    Bytes.assertSame(broker.read("target"), ScriptedPeer.filling(SIZE));
                }
            });
        }
    }
}
