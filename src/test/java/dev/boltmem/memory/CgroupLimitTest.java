package dev.boltmem.memory;

import static dev.boltmem.common.Sizes.GIB;
import static dev.boltmem.common.Sizes.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.MemoryHeadroom;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The files stand in for a cgroup of each version, since making a real one needs root. */
class CgroupLimitTest {
    @TempDir
    Path root;

    @ParameterizedTest
    @CsvSource({
        "4:memory:/pod, sys/fs/cgroup/memory/pod, memory.limit_in_bytes, memory.usage_in_bytes",
        "0::/pod, sys/fs/cgroup/pod, memory.max, memory.current"
    })
    void nearTheLimitNothingIsReservedAndTheRefusalHasTheFigures(
            String membership, String folder, String limitFile, String usageFile) throws IOException {
        Files.writeString(Files.createDirectories(root.resolve("proc/self")).resolve("cgroup"), membership + "\n");
        Path group = Files.createDirectories(root.resolve(folder));
        Files.writeString(group.resolve(limitFile), GIB + "\n");
        Files.writeString(group.resolve(usageFile), (GIB - 130 * MIB) + "\n");
        SlabFactory slabs = new SlabFactory(NodeIdentity.startingNow("test"), new MemoryHeadroom(root), List.of());
        try (Allocator allocator = new Allocator(4 * GIB, 8 * MIB, slabs, Clock.SYSTEM)) {
            Problem refusal = catchThrowableOfType(Problem.class, () -> allocator.allocate(3 * MIB, true));

            assertThat(refusal.body().status()).isEqualTo(507);
            assertThat(refusal).hasMessageContainingAll("3 MiB", "the cgroup's limit of 1 GiB", "2 MiB to spare");
            assertThat(allocator.usage().slabBytes()).isZero();

            Files.writeString(group.resolve(usageFile), (GIB - 131 * MIB) + "\n");
            allocator.free(allocator.allocate(3 * MIB, true));
            assertThat(allocator.usage().slabBytes()).isEqualTo(3 * MIB);
        }
    }
}
