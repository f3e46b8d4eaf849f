package dev.boltmem.worker;

import static dev.boltmem.worker.RawWorker.TIMEOUT_MS;
import static dev.boltmem.worker.RawWorker.WORKER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.app.Broker;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.NoLoggedErrors;
import dev.boltmem.testing.TestBroker;
import java.io.EOFException;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker that the broker no longer serves still has its views, so its holds last until it closes its end. */
@TestInstance(PER_CLASS)
class DroppedWorkerTest {
    private static final byte[] SEVENS = new byte[256 << 10];

    static {
        Arrays.fill(SEVENS, (byte) 7);
    }

    private final TestBroker broker = TestBroker.start("solo");

    @AfterAll
    void stop() {
        broker.close();
    }

    private static boolean isIntact(ByteBuffer view) {
        return view.equals(ByteBuffer.wrap(SEVENS));
    }

    private void assertDeletedButHeld() {
        Eventually.holds(() -> broker.get("/regions/viewed").expect(404));
        broker.create("next", new byte[SEVENS.length]);
        broker.delete("/regions/next").expect(204);
        Eventually.holds(() -> assertThat(broker.json("/holds").get("holds"))
                .singleElement()
                .satisfies(hold -> {
                    assertThat(hold.get("name").asString()).isEqualTo("viewed");
                    assertThat(hold.get("pid").asLong())
                            .isEqualTo(ProcessHandle.current().pid());
                }));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void afterAFrameThatIsOversizedOrGarbled(boolean oversized) throws IOException {
        try (RawWorker worker = new RawWorker(broker.socket(), WORKER)) {
            ByteBuffer view = worker.create("viewed", SEVENS);

            worker.socket.write(oversized ? new byte[] {-1, -1, -1, -1} : Frame.withLength(new byte[9]), TIMEOUT_MS);

            assertThat(worker.read().body().get("detail").asString()).startsWith("Bad frame");
            assertThatThrownBy(worker::read).isInstanceOf(EOFException.class);
            // More than the kernel buffers. None of it is a request any more.
            worker.socket.write(new byte[4 << 20], TIMEOUT_MS);
            worker.socket.write(Frame.encode("release", 0, Frame.json("{'hold': 1}")), TIMEOUT_MS);
            assertDeletedButHeld();
            assertThat(isIntact(view)).isTrue();
        }
        broker.awaitEmpty();
    }

    @Test
    void afterAReplyThatCannotBeWritten() throws IOException {
        try (SocketChannel worker = SocketChannel.open(UnixDomainSocketAddress.of(broker.socket()))) {
            worker.write(ByteBuffer.wrap(Frame.encode("hello", 1, Frame.json(WORKER))));
            worker.write(ByteBuffer.wrap(
                    Frame.encode("create", 0, Frame.json("{'region': {'name': 'viewed', 'size': 1}}"))));
            Eventually.holds(() -> broker.get("/regions/viewed").expect(200));

            worker.shutdownInput();
            worker.write(ByteBuffer.wrap(Frame.encode("describe", 1, Frame.json("{'hold': 1}"))));

            assertDeletedButHeld();
        }
        broker.awaitEmpty();
    }

    @Test
    void afterAnErrorInTheServingThread() throws IOException {
        try (RawWorker worker = new RawWorker(broker.socket(), WORKER)) {
            ByteBuffer view = worker.create("viewed", SEVENS);
            broker.inside().regions.get("viewed").watch(() -> {
                throw new StackOverflowError();
            });

            assertThat(worker.call("delete", "{'region': 'viewed'}").code()).isEqualTo("internal_error");

            assertThatThrownBy(NoLoggedErrors::check).hasMessageContaining("Unexpected failure");
            assertDeletedButHeld();
            assertThat(isIntact(view)).isTrue();
        }
        broker.awaitEmpty();
    }

    @Test
    void afterTheBrokerHasClosed() throws IOException {
        TestBroker stopping = TestBroker.start("stopping");
        Broker inside = stopping.inside();
        try (RawWorker worker = new RawWorker(stopping.socket(), WORKER)) {
            ByteBuffer view;
            try (stopping) {
                view = worker.create("viewed", SEVENS);
            }

            assertThatThrownBy(worker::read).isInstanceOf(EOFException.class);
            assertThat(inside.holds.drainingBytes()).isEqualTo(SEVENS.length);
            assertThat(isIntact(view)).isTrue();
        }
    }

    @Test
    void sigtermChangesNoViewWhileOthersCreateAndDelete() throws Exception {
        List<RawWorker> workers = new ArrayList<>();
        List<ByteBuffer> views = new ArrayList<>();
        try (TestBroker stopping = TestBroker.startProcess("stopping")) {
            CountDownLatch churning = new CountDownLatch(1000);
            for (int i = 0; i < 116; i++) {
                workers.add(new RawWorker(stopping.socket(), WORKER));
            }
            for (RawWorker worker : workers.subList(0, 100)) {
                views.add(worker.create("viewed-" + views.size(), SEVENS));
            }
            workers.subList(100, 116).forEach(worker -> new Thread(() -> churn(worker, churning)).start());
            assertThat(churning.await(TIMEOUT_MS, TimeUnit.MILLISECONDS)).isTrue();

            stopping.process().destroy();

            assertThat(stopping.process().waitFor(TIMEOUT_MS, TimeUnit.MILLISECONDS))
                    .isTrue();
            assertThat(views.stream().filter(DroppedWorkerTest::isIntact).count())
                    .isEqualTo(100);
            assertThat(stopping.log()).doesNotContain(" ERROR ", "Still not stopped");
        } finally {
            workers.forEach(RawWorker::close);
        }
    }

    private static void churn(RawWorker worker, CountDownLatch rounds) {
        try {
            while (true) {
                var made = worker.call("create", "{'region': {'size': " + SEVENS.length + "}}")
                        .body();
                worker.call("delete", "{'region': " + made.at("/region/id") + "}");
                worker.call("release", "{'hold': " + made.get("hold") + "}");
                rounds.countDown();
            }
        } catch (IOException stopped) {
            // The broker has gone, as the test intends.
        }
    }
}
