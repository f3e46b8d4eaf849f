package dev.boltmem.region;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.common.Json;
import dev.boltmem.memory.Range;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.RandomSegments;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.util.Arrays;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** However a region is made, neither it nor the slack past its size shows what its memory held before. */
@TestInstance(PER_CLASS)
class EarlierBytesTest {
    private static final int SIZE = 100_001;
    private static final byte[] SOURCE = Bytes.random(SIZE, 1);
    private static final int TIMEOUT_MS = (int) Eventually.PATIENCE.toMillis();

    private final TestBroker far = TestBroker.start("far");
    private final TestBroker near =
            TestBroker.start("near", "boltmem.capacity=1MiB", "boltmem.slab-size=1MiB", TestBroker.peersSetting(far));

    @BeforeAll
    void link() {
        near.awaitLinkWith(far, "tcp");
        far.create("source", SOURCE);
    }

    @AfterEach
    void emptyOut() {
        near.emptyOut();
    }

    @AfterAll
    void stop() {
        near.close();
        far.close();
    }

    /** Call it just before the create, so that the scrubber does not do that one's work. */
    private void soilAllFreeMemory() {
        int free = (int) near.inside().allocator.usage().largestFreeBytes();
        near.create("earlier", Bytes.random(free, 2));
        near.delete("/regions/earlier").expect(204);
    }

    private void assertHoldsOnly(byte[] expected) {
        Bytes.assertSame(near.read("new"), expected);
        try (Hold hold = near.inside().regions.open("new", Holder.transfer("test"))) {
            Range range = hold.range();
            byte[] pages = new byte[(int) range.length()];
            RawMemory.view(range.address(), pages.length).get(pages);
            Bytes.assertSame(pages, Arrays.copyOf(expected, pages.length));
        }
    }

    private static void call(NativeSocket worker, String op, String json) throws IOException {
        worker.write(Message.encode(op, 1, Json.MAPPER.readTree(Frame.json(json))), TIMEOUT_MS);
        assertThat(Message.read(worker, 1 << 20, TIMEOUT_MS).op()).isEqualTo("ok");
    }

    @Test
    void madeOverRest() {
        soilAllFreeMemory();
        near.create("new", SIZE);

        assertHoldsOnly(new byte[SIZE]);
    }

    @Test
    void madeByAWorkerAfterOneThatSkippedTheZeroing() throws IOException {
        try (NativeSocket worker = NativeSocket.connect(near.socket(), TIMEOUT_MS)) {
            call(worker, "hello", "{'version': 1}");
            soilAllFreeMemory();
            call(worker, "create", "{'region': {'size': 50000, 'name': 'unzeroed'}, 'zeroed': false}");
            call(worker, "delete", "{'region': 'unzeroed'}");
            call(worker, "release", "{'hold': 1}");
            call(worker, "create", "{'region': {'size': " + SIZE + ", 'name': 'new'}}");

            assertHoldsOnly(new byte[SIZE]);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"near", "far"})
    void madeByATransferOfSomeSegments(String sourceNode) {
        long[][] segments = {{0, 5, 10}, {70_000, 16_384, 16_384}, {9, SIZE - 2, 1}};

        copyFrom(sourceNode, ", 'segments': " + Arrays.deepToString(segments));

        assertHoldsOnly(RandomSegments.apply(segments, SOURCE, new byte[SIZE]));
    }

    @ParameterizedTest
    @ValueSource(strings = {"near", "far"})
    void madeByATransferOfAWholeRegion(String sourceNode) {
        copyFrom(sourceNode, "");

        assertHoldsOnly(SOURCE);
    }

    private void copyFrom(String node, String segments) {
        near.create("source", SOURCE);
        soilAllFreeMemory();
        near.transfer("{'source': {'node': '" + node + "', 'region': 'source'},"
                        + " 'destination': {'region': 'new', 'create': true}" + segments + "}")
                .expect(200);
    }
}
