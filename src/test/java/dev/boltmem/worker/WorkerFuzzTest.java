package dev.boltmem.worker;

import static dev.boltmem.testing.Mutator.fuzz;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.testing.ConnectionLeaks;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.GuardedRegion;
import dev.boltmem.testing.Mutator;
import dev.boltmem.testing.TestBroker;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Whatever comes to the Unix socket gets a right result or a clear refusal, and harms nothing else. */
@TestInstance(PER_CLASS)
class WorkerFuzzTest {
    private record Request(String op, String body) {}

    private final TestBroker broker = TestBroker.start("solo", "boltmem.capacity=4MiB", "boltmem.slab-size=4MiB");
    private final ConnectionLeaks leaks = new ConnectionLeaks();

    @AfterAll
    void stop() {
        try (broker) {
            leaks.assertNone();
        }
    }

    private List<Request> conversation(String name) {
        String slab = broker.inside().allocator.slabs().get(0).id();
        return List.of(
                new Request("hello", "{'version': 1, 'events': false}"),
                new Request("create", """
                        {'region': {'size': 24, 'name': '%s', 'dtype': 'float16', 'shape': [3, 4], 'labels': {'k': 'v'},
                         'ttlSeconds': 600, 'require': [], 'remoteAccess': false}, 'zeroed': true}""".formatted(name)),
                new Request("create", "{'region': {'size': '1KiB'}}"),
                new Request("open", "{'region': 'target'}"),
                new Request("map", "{'slab': '" + slab + "'}"),
                new Request("describe", "{'hold': 1}"),
                new Request("keep", "{'region': '" + name + "', 'with': ['target']}"),
                new Request("release", "{'hold': 2}"),
                new Request("delete", "{'region': '" + name + "'}"),
                new Request(
                        "cache.reserve",
                        "{'key': 'AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=', 'size': 10, 'snapshot': false}"),
                new Request(
                        "cache.lookup",
                        "{'keys': 'AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=', 'timeoutMs': 10, 'chunkTokens': 2}"),
                new Request("leave", "{}"));
    }

    private static byte[] encode(List<Request> requests, BiFunction<Integer, String, byte[]> bodies) {
        return Mutator.join(IntStream.range(0, requests.size())
                .mapToObj(i -> Frame.encode(
                        requests.get(i).op(),
                        i + 1,
                        bodies.apply(i, requests.get(i).body())))
                .toArray(byte[][]::new));
    }

    /** Sends everything and hangs up. Returns the replies, once the broker has hung up too. */
    private List<Frame> exchange(byte[] requests) throws IOException {
        List<Frame> replies = new ArrayList<>();
        try (SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(broker.socket()))) {
            socket.write(ByteBuffer.wrap(requests));
            socket.shutdownOutput();
            DataInputStream in = new DataInputStream(Channels.newInputStream(socket));
            while (true) {
                replies.add(Frame.read(in));
            }
        } catch (EOFException | SocketException closed) {
            replies.forEach(Frame::assertResultOrClearRefusal);
            return replies;
        }
    }

    private void assertAGoodWorkerIsServed() throws IOException {
        List<Request> requests = conversation("good");
        assertThat(exchange(encode(requests, (i, body) -> Frame.json(body))))
                .hasSameSizeAs(requests)
                .allSatisfy(Frame::ok);
    }

    @Test
    void everyRequestIsAnsweredInOrderWhateverItsBody() {
        fuzz(4, mutator -> {
            try (GuardedRegion target = new GuardedRegion(broker)) {
                for (int worker = 0; worker < 60; worker++) {
                    List<Request> requests = conversation("n" + worker);
                    // The creates have most to decode.
                    int damaged = 1 + mutator.below(mutator.below(2) == 0 ? 2 : requests.size() - 1);

                    List<Frame> replies = exchange(
                            encode(requests, (i, body) -> i == damaged ? mutator.json(body) : Frame.json(body)));

                    assertThat(replies)
                            .extracting(Frame::id)
                            .containsExactly(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L, 11L, 12L);
                }
                assertAGoodWorkerIsServed();
            }
        });
    }

    @Test
    void aDamagedHelloOrFrameEndsOnlyItsConnection() {
        fuzz(3, mutator -> {
            try (GuardedRegion target = new GuardedRegion(broker)) {
                for (int worker = 0; worker < 60; worker++) {
                    List<Request> requests = conversation("n" + worker);
                    exchange(
                            mutator.below(4) == 0
                                    ? encode(requests, (i, body) -> i == 0 ? mutator.json(body) : Frame.json(body))
                                    : mutator.bytes(encode(requests, (i, body) -> Frame.json(body))));
                }
                assertAGoodWorkerIsServed();
            }
        });
    }

    @Test
    void aFrameThatTheHeapCouldNotHoldIsRefusedOnItsLengthAlone() throws IOException {
        byte[] header = ByteBuffer.allocate(4).putInt(Integer.MAX_VALUE - 16).array();
        byte[] hello = Frame.encode("hello", 1, Frame.json("{'version': 1}"));
        for (byte[] sent : List.of(header, Mutator.join(hello, header))) {
            assertThat(exchange(sent)).last().asString().contains("2147483631 bytes is above the limit");
        }
    }
}
