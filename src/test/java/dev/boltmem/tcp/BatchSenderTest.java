package dev.boltmem.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.app.Broker;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.link.Batch;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One stream, with the test at its receiving end. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class BatchSenderTest {
    private static final int SIZE = 6 << 20;
    private static final int PATIENT_MS = 60_000;
    private static final byte[] SENT = Bytes.random(SIZE, 1);

    private final TestBroker node = TestBroker.start("node");
    private final Broker inside = node.inside();
    private Hold destination;
    private NativeSocket stream;
    private BatchFetcher fetcher;
    private CompletableFuture<IOException> senderEnd;

    @BeforeEach
    void makeRegions() {
        // So that the source does not start its slab.
        node.create("destination", SIZE);
        node.create("source", SENT);
        destination = inside.regions.open("destination", Holder.transfer("receiver"));
    }

    @AfterEach
    void cleanUp() {
        stream.close();
        destination.close();
        inside.regions.deleteAll("the test is over");
    }

    @AfterAll
    void stop() {
        node.close();
    }

    private void connect(boolean mayLend) throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        NativeSocket far;
        try (NativeListener listener = NativeListener.at(new InetSocketAddress(loopback, 0))) {
            stream = NativeSocket.connect(new InetSocketAddress(loopback, listener.port()), PATIENT_MS);
            far = listener.accept(PATIENT_MS);
        }
        fetcher = new BatchFetcher(stream, "the test's stream");
        CompletableFuture<IOException> end = new CompletableFuture<>();
        senderEnd = end;
        Threads.start("sender", () -> {
            try (far) {
                new BatchSender(far, lease -> inside.regions.open("source", Holder.transfer("sender")), mayLend)
                        .serve();
            } catch (IOException ended) {
                end.complete(ended);
            }
        });
    }

    private Batch backToFront(int pieceBytes) {
        long[] pieces = LongStream.iterate(0, at -> at < SIZE, at -> at + pieceBytes)
                .map(at -> SIZE - pieceBytes - at)
                .flatMap(at -> LongStream.of(at, at, pieceBytes))
                .toArray();
        return new Batch(0, destination, pieces, () -> {});
    }

    private boolean sourceIsHeld() {
        return inside.holds.list(Long.MAX_VALUE).stream()
                .anyMatch(hold -> hold.holder().equals("sender"));
    }

    @ParameterizedTest
    @CsvSource({"true, 6291456", "true, 49152", "true, 12288", "false, 6291456", "false, 49152"})
    void lentAndCopiedPiecesArriveAlike(boolean mayLend, int pieceBytes) throws IOException {
        connect(mayLend);
        for (int round = 0; round < 2; round++) {
            assertThat(fetcher.fetch(backToFront(pieceBytes))).isNull();
            fetcher.keepAlive();
        }
        Bytes.assertSame(node.read("destination"), SENT);
    }

    @Test
    void lentPagesAreHeldUntilTheReceiverConfirms() throws IOException {
        connect(true);
        assertThat(fetcher.fetch(backToFront(SIZE))).isNull();
        Bytes.assertSame(node.read("destination"), SENT);
        assertThat(sourceIsHeld()).isTrue();

        fetcher.keepAlive();
        Eventually.holds(() -> assertThat(sourceIsHeld()).isFalse());
        assertThat(senderEnd).isNotDone();
    }

    @Test
    void aReceiverThatDoesNotConfirmLosesItsStreamAndTheHoldEnds() throws IOException {
        connect(true);
        assertThat(fetcher.fetch(backToFront(SIZE))).isNull();
        stream.write(StreamFormat.request(backToFront(SIZE)), PATIENT_MS);
        assertThat(senderEnd).succeedsWithin(Eventually.PATIENCE).asString().contains("confirmation");
        assertThat(sourceIsHeld()).isFalse();
    }
}
