package dev.boltmem.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.RandomSegments;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LocalLinkTest extends LinkConformance {
    private final TestBroker broker = TestBroker.start("solo");

    @Override
    protected TestBroker near() {
        return broker;
    }

    @Override
    protected TestBroker far() {
        return broker;
    }

    @Override
    protected String transport() {
        return "local";
    }

    @AfterAll
    void stop() {
        broker.close();
    }

    static Stream<long[][]> overlaps() {
        return Stream.of(
                new long[][] {{0, 5, 39 * MIB}},
                new long[][] {{5, 0, 39 * MIB}},
                new long[][] {{0, 20 * MIB, 20 * MIB}, {20 * MIB, 0, 20 * MIB}},
                RandomSegments.of(new SplittableRandom(1), 5000, 40 * MIB, 10_000, 1));
    }

    @Test
    void aCopyWithinOneRegionReadsItAsItWas() {
        byte[] bytes = Bytes.random(40 * MIB, 1);
        broker.create("r", bytes.length);
        overlaps().forEach(segments -> {
            broker.put("/regions/r/data", bytes).expect(204);
            broker.transfer("{'source': {'region': 'r'}, 'destination': {'region': 'r'}, 'segments': "
                            + Arrays.deepToString(segments) + "}")
                    .expect(200);
            Bytes.assertSame(broker.read("r"), RandomSegments.apply(segments, bytes, bytes));
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
                    'segments': []                     | leave it out
                    'segments': [0, 0, 1]              | segments[0] must be three whole numbers
                    'segments': [[0, 0, 1], [0, 1]]    | segments[1] must be three whole numbers
                    'segments': [[0, 0, 1.5]]          | three whole numbers
                    'segments': [[-1, 0, 1]]           | offsets of at least 0
                    'segments': [[0, 0, 0]]            | length of at least 1
                    'segments': [[0, 0, 2], [4, 1, 1]] | overlap in the destination
                    'segments': [[0, 0, 99999999999999999999]] | too large
                    'transport': 'udp'                 | auto, rdma or tcp
                    'transport': 'rdma'                | Both sides are on one node
                    'signal': -1                       | at least 0
                    'timeoutMs': 0                     | at least 1
                    'sealed': true                     | Unknown field "sealed"
                    """)
    void badInputIsRefusedWithItsCause(String field, String cause) {
        broker.create("r", 9);
        Reply refused = broker.transfer("{'source': {'region': 'r'}, 'destination': {'create': true}, " + field + "}");
        assertThat(refused.problem(400, "invalid_request")).contains(cause);
        assertThat(broker.json("/regions").get("regions")).hasSize(1);
    }

    @Test
    void takesTheMostSegmentsAndNoMore() {
        byte[] bytes = Bytes.random(262_145, 1);
        broker.create("source", bytes);
        long[][] reversed = LongStream.range(0, 262_145)
                .mapToObj(at -> new long[] {at, 262_144 - at, 1})
                .toArray(long[][]::new);
        long[][] most = Arrays.copyOf(reversed, 262_144);

        broker.transfer(push(", 'create': true", ", 'segments': " + Arrays.deepToString(reversed)))
                .problem(413, "limit_exceeded");
        broker.transfer(push(", 'create': true", ", 'segments': " + Arrays.deepToString(most)))
                .expect(200);
        Bytes.assertSame(broker.read("destination"), RandomSegments.apply(most, bytes, new byte[bytes.length]));
    }
}
