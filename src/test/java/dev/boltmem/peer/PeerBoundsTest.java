package dev.boltmem.peer;

import static dev.boltmem.testing.GuardedRegion.SIZE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.GuardedRegion;
import dev.boltmem.testing.LoggedEvents;
import dev.boltmem.testing.Mutator;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A peer that has proved the secret is trusted to be ours, not to be right. */
class PeerBoundsTest extends WrongPeerTestBase {
    private record Span(long offset, long length) {}

    private static final List<Span> OUTSIDE = List.of(
            new Span(0, SIZE + 1),
            new Span(SIZE - 1, 2),
            new Span(SIZE, 1),
            new Span(32_768, 100),
            new Span(-1, 1),
            new Span(-16_384, 100),
            new Span(100, -1),
            new Span(1L << 32, 1),
            new Span(0, (1L << 32) + 1),
            new Span(Long.MAX_VALUE, 1),
            new Span(1, Long.MAX_VALUE),
            new Span(Long.MAX_VALUE, Long.MAX_VALUE),
            new Span(Long.MIN_VALUE, 1),
            new Span(Long.MIN_VALUE, Long.MIN_VALUE));

    /** Claims that the source is as large as can be, so that no check can lean on its size. */
    private static String order(String node, String region, long lease, String destination, String segments) {
        return """
                {'id': 't', 'source': {'node': '%s', 'region': '%s', 'lease': {'number': %d, 'regionId': 'r_x',
                   'description': {'size': 4611686018427387904, 'labels': {}}}},
                 'destination': {'node': 'm', 'region': '%s', 'create': false, 'follow': false},
                 'segments': [%s], 'seal': false, 'timeoutMs': 60000}""".formatted(node, region, lease, destination, segments);
    }

    @Test
    void aReadOutsideTheRegionGetsNoByte() throws IOException {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port);
                PeerConnection stream = peer.openReadingStream()) {
            long lease = peer.lease("target");
            for (Span span : OUTSIDE) {
                stream.send(ScriptedPeer.batchRequest(lease, 0, 10, span.offset(), span.length()));

                assertThat(stream.in.readInt())
                        .as("the first word for %s", span)
                        .isEqualTo(-1);
                assertThat(stream.read().code()).isEqualTo("out_of_range");
            }
            stream.send(ScriptedPeer.batchRequest(lease, 0, SIZE));
            Bytes.assertSame(stream.in.readNBytes(SIZE + 8), ScriptedPeer.batchReply(GuardedRegion.content()));
        }
    }

    @Test
    void aWriteOutsideTheRegionChangesNoByte() throws IOException {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            for (Span span : OUTSIDE) {
                String piece = "0, " + span.offset() + ", " + span.length();
                String staging = "{'hops': ['a'], 'transport': 'tcp', 'lease': 7, 'pieces': [" + piece + "]}";

                assertThat(peer.call("transfer.start", order("a", "far", 7, "target", piece))
                                .code())
                        .as("%s", span)
                        .isIn("out_of_range", "invalid_request");
                if (span.offset() != 0) {
                    assertThat(peer.call("relay.stage", staging).code())
                            .as("%s of scratch memory", span)
                            .isIn("out_of_range", "invalid_request", "limit_exceeded");
                }
            }
            Bytes.assertSame(broker.read("target"), GuardedRegion.content());

            peer.call("transfer.start", order("a", "far", 7, "target", "0, 0, " + SIZE))
                    .ok();
            Eventually.holds(() -> Bytes.assertSame(broker.read("target"), ScriptedPeer.filling(SIZE)));
        }
    }

    @Test
    void aLeaseThatOverstatesItsRegionCopiesNothingFromBeyondIt() throws Exception {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            BlockingQueue<Frame> reports = new LinkedBlockingQueue<>();
            peer.on("transfer.report", reports::add);
            broker.create("copy", 100);

            peer.call("transfer.start", order("m", "target", peer.lease("target"), "copy", "32768, 0, 100"))
                    .ok();

            Frame report = reports.poll(Eventually.PATIENCE.toSeconds(), TimeUnit.SECONDS);
            assertThat(report.body().at("/error/code").asString()).isEqualTo("out_of_range");
            Bytes.assertSame(broker.read("copy"), new byte[100]);
        }
    }

    @Test
    void aSenderThatSendsTooMuchWritesOnlyWhatWasAskedFor() throws IOException {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            peer.damageNextBatch(reply -> ScriptedPeer.batchReply(Bytes.random(3 * SIZE, 1)));

            broker.transfer(PULL).expect(200);

            Bytes.assertSame(broker.read("target"), ScriptedPeer.filling(SIZE));
        }
    }

    @Test
    void figuresThatWouldStallOrOverflowAreRefused() throws IOException {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            String order = order("a", "far", 7, "target", "0, 0, 1");
            String offer = "{'device': 'x', 'generation': 1, 'gid': 'z', 'thunderbolt': false, 'reliable': true}";

            assertThat(List.of(
                            peer.call("transfer.start", order.replace("60000", "9223372036854775807")),
                            peer.call("transfer.start", order.replace("'seal'", "'transport': 'local', 'seal'")),
                            peer.call("mesh.advert", "{'node': 'm', 'sequence': 9223372036854775806, 'edges': []}"),
                            peer.call("rdma.offers", "{'ports': [" + offer + "], 'troubles': ''}")))
                    .map(reply -> reply.body().path("detail").asString(""))
                    .zipSatisfy(
                            List.of("timeoutMs", "transport", "sequence", "gid"),
                            (detail, field) -> assertThat(detail).startsWith(field));
        }
    }

    @Test
    void aLastReportThatCannotBeReadStillEndsItsTransfer() throws IOException {
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port)) {
            peer.on("transfer.start", order -> peer.send("transfer.report", 0, Frame.json("{}")));

            assertThat(broker.transfer(PUSH).problem(502, "peer_unavailable"))
                    .contains("its transfer.report cannot be read");
        }
    }

    /** The tests' heap cannot hold any of these, so an attempt to allocate one would be logged as an error. */
    @ParameterizedTest
    @ValueSource(ints = {Integer.MAX_VALUE - 16, Integer.MIN_VALUE, -1})
    void anOverlongFrameIsRefusedOnItsLengthAlone(int length) throws IOException {
        byte[] header = ByteBuffer.allocate(4).putInt(length).array();
        String refusal = "a frame of " + Integer.toUnsignedString(length) + " bytes is above the limit";
        try (PeerConnection stranger = new PeerConnection(port)) {
            stranger.send(Mutator.join(PeerConnection.opening(), header));
            assertThat(stranger.readUntilClosed()).isEmpty();
            Eventually.holds(() -> assertThat(LoggedEvents.messages()).anyMatch(line -> line.contains(refusal)));
        }
        try (GuardedRegion target = new GuardedRegion(broker);
                ScriptedPeer peer = new ScriptedPeer(port);
                PeerConnection stream = peer.openReadingStream()) {
            stream.send(Frame.withChecksum(header));
            assertThat(stream.readUntilClosed()).isEmpty();

            peer.damageNextBatch(reply -> Mutator.join(header, Frame.withChecksum(header)));
            broker.transfer(PULL).expect(200);

            peer.control.send(Frame.withChecksum(header));
            peer.awaitEnd();
            Eventually.holds(() ->
                    assertThat(broker.peer("a").path("reason").asString("")).contains(refusal));
        }
    }
}
