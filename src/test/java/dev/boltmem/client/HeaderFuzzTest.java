package dev.boltmem.client;

import static dev.boltmem.testing.Mutator.fuzz;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.client.internal.model.Shard;
import dev.boltmem.client.internal.model.TensorEntry;
import dev.boltmem.testing.Mutator;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A damaged safetensors file is refused by name, or else is read as another JSON parser reads it. */
class HeaderFuzzTest {
    private static final int DATA_BYTES = 31;
    private static final String HEADER = "{'__metadata__':{'format':'pt','é':'\\n'},"
            + String.join(
                    ",",
                    Checkpoints.entry("b", "BF16", "3,4", 7, 31),
                    Checkpoints.entry("none", "F64", "0,2", 7, 7),
                    Checkpoints.entry("packed", "F4", "2,6", 1, 7),
                    Checkpoints.entry("scalar", "U8", "", 0, 1))
            + "}";

    @TempDir
    Path folder;

    @Test
    void aDamagedFileIsRefusedOrReadRight() {
        Path path = folder.resolve("model.safetensors");
        AtomicInteger accepted = new AtomicInteger();
        fuzz(4000, mutator -> {
            byte[] file = mutator.below(2) == 0
                    ? mutator.bytes(Checkpoints.file(HEADER, new byte[DATA_BYTES]))
                    : fileWith(mutator.json(HEADER));
            // Some file systems flush a file that is truncated and written again.
            Files.deleteIfExists(path);
            Files.write(path, file);
            try {
                assertReadRight(Shard.read(path), file);
                accepted.incrementAndGet();
            } catch (InvalidWeightsException refused) {
                assertThat(refused).hasMessageStartingWith(path.toString());
            }
        });
        assertThat(accepted).hasValueGreaterThan(100);
    }

    private static byte[] fileWith(byte[] header) {
        ByteBuffer length = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN);
        return Mutator.join(length.putLong(header.length).array(), header, new byte[DATA_BYTES]);
    }

    private static void assertReadRight(Shard shard, byte[] file) {
        int length = Math.toIntExact(
                ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN).getLong());
        JsonNode header = JsonMapper.shared().readTree(file, 8, length);
        JsonNode metadata = header.path("__metadata__");
        assertThat(shard.metadata()).hasSize(metadata.size());
        shard.metadata()
                .forEach((key, value) ->
                        assertThat(metadata.get(key).stringValue()).isEqualTo(value));
        assertThat(shard.tensors()).hasSize(header.size() - (metadata.isMissingNode() ? 0 : 1));
        assertThat(shard.dataStart()).isEqualTo(8L + length);
        long end = 0;
        for (TensorEntry tensor : shard.tensors()) {
            JsonNode fields = header.get(tensor.name());
            assertThat(fields.get("dtype").stringValue())
                    .isEqualTo(tensor.dtype().name());
            assertThat(fields.get("shape").valueStream().map(JsonNode::longValue))
                    .isEqualTo(tensor.shape());
            assertThat(fields.get("data_offsets").valueStream().map(JsonNode::longValue))
                    .containsExactly(end, tensor.end());
            assertThat(tensor.shape().stream()
                            .map(BigInteger::valueOf)
                            .reduce(BigInteger.valueOf(tensor.dtype().bits), BigInteger::multiply))
                    .isEqualTo(8 * (tensor.end() - end));
            end = tensor.end();
        }
        assertThat(shard.dataStart() + end).isEqualTo(file.length);
    }
}
