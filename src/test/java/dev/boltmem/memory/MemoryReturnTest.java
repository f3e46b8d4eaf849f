package dev.boltmem.memory;

import static dev.boltmem.common.Sizes.MIB;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.client.Broker;
import dev.boltmem.client.Region;
import dev.boltmem.client.RegionSpec;
import dev.boltmem.gpu.AppleDoubles;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Fabric;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The kernel frees a slab once no process maps it or has its descriptor, which only Linux can show. */
@EnabledOnOs(OS.LINUX)
class MemoryReturnTest {
    @ParameterizedTest
    @CsvSource({"idle, 1s", "trim, 1h"})
    void aReleasedSlabLeavesEveryProcessAndDevice(String reason, String timeout, @TempDir Path folder)
            throws IOException {
        AppleDoubles apple = AppleDoubles.installIn(folder, "");
        try (Fabric fabric = new Fabric();
                TestBroker broker = TestBroker.startProcess(
                        "a",
                        "boltmem.slab-size=4MiB",
                        "boltmem.idle-slab-timeout=" + timeout,
                        "boltmem.gpu.framework-root=" + apple.root(),
                        fabric.mac("a", "port rdma_en2 cable=x ip=10.77.1.1").librarySetting());
                Broker worker = Broker.connect(broker.url())) {
            worker.create(RegionSpec.ofSize(1).name("stays")).write(0, new byte[] {7});
            long link = broker.json("/devices").at("/verbs/0/pid").asLong();
            List<Long> pids = List.of(
                    broker.process().pid(), link, ProcessHandle.current().pid());
            Set<String> earlier = memfdsOf(broker.process().pid());
            List<Long> registered = registrations(broker);

            Region large = worker.create(RegionSpec.ofSize(32 * MIB));
            large.write(0, new byte[] {1});
            Set<String> slab = memfdsOf(broker.process().pid());
            slab.removeAll(earlier);
            assertThat(slab).hasSize(1);
            pids.forEach(pid -> assertThat(memfdsOf(pid)).containsAll(slab));
            assertThat(registrations(broker))
                    .isEqualTo(registered.stream().map(count -> count + 1).toList());
            assertThat(worker.trim().number("bytes")).isZero();

            large.delete();
            if (reason.equals("trim")) {
                assertThat(worker.trim().number("bytes")).isEqualTo(32 * MIB);
            }

            Eventually.holds(() -> {
                pids.forEach(pid -> assertThat(memfdsOf(pid)).doesNotContainAnyElementsOf(slab));
                assertThat(registrations(broker)).isEqualTo(registered);
                assertThat(broker.metric("boltmem_memory_released_bytes_total", "reason=\"" + reason + "\""))
                        .isEqualTo(32 * MIB);
            });
            assertThat(broker.read("stays")).containsExactly(7);
        }
        assertThat(apple.violations()).isEmpty();
    }

    private static List<Long> registrations(TestBroker broker) {
        return Stream.of("/verbs/0/mrs", "/metal/slabs", "/iosurface/slabs")
                .map(path -> broker.json("/devices").at(path).asLong())
                .toList();
    }

    /** The inodes of those that a process maps or has open. */
    private static Set<String> memfdsOf(long pid) {
        Path process = Path.of("/proc/" + pid);
        Set<String> inodes = new HashSet<>();
        try (Stream<Path> descriptors = Files.list(process.resolve("fd"))) {
            Files.readAllLines(process.resolve("maps"), ISO_8859_1).stream()
                    .filter(line -> line.contains("/memfd:"))
                    .forEach(line -> inodes.add(line.split(" +", 6)[4]));
            descriptors.forEach(descriptor -> addIfMemfd(descriptor, inodes));
            return inodes;
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static void addIfMemfd(Path descriptor, Set<String> inodes) {
        try {
            if (Files.readSymbolicLink(descriptor).toString().startsWith("/memfd:")) {
                inodes.add(Files.getAttribute(descriptor, "unix:ino").toString());
            }
        } catch (IOException closedSince) {
            // It keeps nothing alive any more.
        }
    }
}
