package dev.boltmem.transfer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.RandomSegments;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** What every link must do. A subclass gives two brokers, which may be one, and the transport between them. */
@TestInstance(PER_CLASS)
public abstract class LinkConformance {
    protected static final int MIB = 1 << 20;

    protected abstract TestBroker near();

    protected abstract TestBroker far();

    protected abstract String transport();

    @AfterEach
    void nothingIsLeftHeld() {
        near().emptyOut();
        far().emptyOut();
    }

    /** The body of a transfer from {@code source} on one broker to {@code destination} on another. */
    private String request(TestBroker from, TestBroker to, String destinationFields, String fields) {
        return "{'source': {'node': '" + from.node() + "', 'region': 'source'}, 'destination': {'node': '" + to.node()
                + "', 'region': 'destination'" + destinationFields + "}, 'transport': '"
                + (transport().equals("local") ? "auto" : transport()) + "'" + fields + "}";
    }

    protected String push(String destinationFields, String fields) {
        return request(near(), far(), destinationFields, fields);
    }

    private void assertSucceeded(JsonNode transfer, long bytes) {
        assertThat(transfer.get("state").asString()).as(transfer.toString()).isEqualTo("succeeded");
        assertThat(transfer.get("transport").asString()).isEqualTo(transport());
        assertThat(transfer.get("bytes").asLong()).isEqualTo(bytes);
        assertThat(transfer.get("bytesDone").asLong()).isEqualTo(bytes);
        assertThat(transfer.has("error") || transfer.has("fallbackReason")).isFalse();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4095, 4096, 4097, 128 * 1024 + 1, 17 * MIB + 3})
    void pushesAWholeRegionOfAnySize(int size) {
        byte[] bytes = Bytes.random(size, size);
        near().create("source", bytes);

        JsonNode transfer =
                near().transfer(push(", 'create': true", "")).expect(200).json();
        assertSucceeded(transfer, size);
        Bytes.assertSame(far().read(transfer.get("destinationId").asString()), bytes);
    }

    @Test
    void pullsAndMakesTheDestinationLikeTheSource() {
        far().post("/regions", "{'name': 'source', 'dtype': 'float16', 'shape': [3, 50001], 'labels': {'k': 'v'}}")
                .expect(201);
        byte[] bytes = Bytes.random(300_006, 1);
        far().put("/regions/source/data", bytes).expect(204);

        String pull = request(far(), near(), ", 'create': true, 'ttlSeconds': 3600", ", 'signal': 7, 'seal': true");
        assertSucceeded(near().transfer(pull).expect(200).json(), bytes.length);
        JsonNode made = near().json("/regions/destination?signal=7&sealed=true");
        for (String field : List.of("size", "dtype", "shape", "labels")) {
            assertThat(made.get(field)).isEqualTo(far().json("/regions/source").get(field));
        }
        assertThat(made.get("expiresAt").isString()).isTrue();
        Bytes.assertSame(near().read("destination"), bytes);
    }

    @ParameterizedTest
    @CsvSource({"40, 300000, 1", "3000, 40, 1", "100, 65536, 4096", "1500, 4096, 4096"})
    void segmentsLandExactlyAndNothingElseChanges(int count, int longest, int unit) {
        byte[] source = Bytes.random(8 * MIB, 1);
        byte[] before = Bytes.random(8 * MIB, 2);
        byte[] guard = Bytes.random(16_384, 3);
        near().create("source", source);
        far().create("guard-before", guard);
        far().create("destination", before);
        far().create("guard-after", guard);
        long[][] segments = RandomSegments.of(new SplittableRandom(count), count, source.length, longest, unit);

        assertSucceeded(
                near().transfer(push("", ", 'segments': " + Arrays.deepToString(segments)))
                        .expect(200)
                        .json(),
                Stream.of(segments).mapToLong(segment -> segment[2]).sum());
        Bytes.assertSame(far().read("destination"), RandomSegments.apply(segments, source, before));
        Bytes.assertSame(far().read("guard-before"), guard);
        Bytes.assertSame(far().read("guard-after"), guard);
    }

    @Test
    void aSignalIsNeverAheadOfItsBytes() {
        // Each layer is smaller than the last, so that one would overtake another if it could.
        int[] ends = IntStream.rangeClosed(0, 8)
                .map(layer -> 8 * MIB - ((8 * MIB) >> layer))
                .toArray();
        byte[] bytes = Bytes.random(ends[8], 1);
        near().create("source", bytes);
        CompletableFuture<Void> consumer = CompletableFuture.runAsync(() -> {
            for (int layer = 1; layer <= 8; layer++) {
                int signal = far().json(
                                "/regions/destination?signal=" + layer + "&waitMs=" + Eventually.PATIENCE.toMillis())
                        .get("signal")
                        .asInt();
                Reply ready = far().get("/regions/destination/data", "Range", "bytes=0-" + (ends[signal] - 1));
                Bytes.assertSame(ready.expect(206).bytes(), Arrays.copyOf(bytes, ends[signal]));
            }
        });

        for (int layer = 1; layer <= 8; layer++) {
            long[] segment = {ends[layer - 1], ends[layer - 1], ends[layer] - ends[layer - 1]};
            near().startTransfer(push(
                    ", 'create': true",
                    ", 'segments': [" + Arrays.toString(segment) + "], 'signal': " + layer + ", 'seal': "
                            + (layer == 8)));
        }
        consumer.join();
        far().json("/regions/destination?sealed=true");
    }

    @Test
    void manyTransfersRunBothWaysAtOnce() {
        List<TestBroker> ends = List.of(near(), far());
        Map<String, Integer> started = new LinkedHashMap<>();
        for (int i = 0; i < 12; i++) {
            ends.get(i % 2).create("source" + i, Bytes.random(MIB + i, i));
        }
        for (int i = 0; i < 12; i++) {
            String request = request(ends.get(i % 2), ends.get(1 - i % 2), ", 'create': true", "")
                    .replaceAll("'region': '(\\w+)'", "'region': '$1" + i + "'");
            started.put(near().startTransfer(request), i);
        }
        started.forEach((id, i) -> {
            assertSucceeded(near().awaitTransfer(id), MIB + i);
            Bytes.assertSame(ends.get(1 - i % 2).read("destination" + i), Bytes.random(MIB + i, i));
        });
    }

    @Test
    void aSourceThatIsDeletedAndReusedMeanwhileStillArrivesWhole() {
        byte[] bytes = Bytes.random(20 * MIB, 1);
        near().create("source", bytes);
        String id = near().startTransfer(push(", 'create': true", ""));
        near().delete("/regions/source").expect(204);
        near().create("source", 20 * MIB);

        assertSucceeded(near().awaitTransfer(id), bytes.length);
        Bytes.assertSame(far().read("destination"), bytes);
    }

    @Test
    void noByteLandsAfterACancelAndTheNextTransferIsRight() {
        byte[] bytes = Bytes.random(40 * MIB, 1);
        near().create("source", bytes);
        far().create("destination", bytes.length);

        JsonNode ended = near().delete("/transfers/" + near().startTransfer(push("", "")))
                .expect(200)
                .json();
        assertThat(ended.get("state").asString()).isIn("cancelled", "succeeded");
        byte[] afterCancel = far().read("destination");

        assertSucceeded(
                near().transfer(push("", ", 'segments': [[5, 0, 300000]]"))
                        .expect(200)
                        .json(),
                300_000);
        Bytes.assertSame(
                far().read("destination"), RandomSegments.apply(new long[][] {{5, 0, 300_000}}, bytes, afterCancel));
    }

    @Test
    void aRefusedTransferChangesNothing() {
        near().create("source", Bytes.random(1000, 1));
        int transfersBefore =
                near().json("/transfers?limit=10000").get("transfers").size();

        near().transfer(push("", "")).problem(404, "region_not_found");
        assertThat(near().transfer(push(", 'create': true", ", 'segments': [[1, 0, 1000]]"))
                        .problem(416, "out_of_range"))
                .contains("byte 1001 of the source");
        near().transfer(push(", 'create': true", ", 'segments': [[0, 1, 1000]]"))
                .problem(416, "out_of_range");
        far().get("/regions/destination").expect(404);

        far().create("destination", 999);
        assertThat(near().transfer(push("", ", 'seal': true")).problem(416, "out_of_range"))
                .contains("has 999 bytes");
        far().post("/regions/destination/seal", "").expect(200);
        near().transfer(push("", ", 'segments': [[0, 0, 9]], 'signal': 1")).problem(409, "region_sealed");

        Bytes.assertSame(far().read("destination"), new byte[999]);
        assertThat(far().json("/regions/destination").get("signal").asInt()).isZero();
        assertThat(near().json("/transfers?limit=10000").get("transfers")).hasSize(transfersBefore);
    }
}
