package dev.boltmem.platform;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryHeadroomTest {
    @TempDir
    Path root;

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text);
    }

    @Test
    void hasNoBoundWithoutLinuxFiles() {
        assertThat(new MemoryHeadroom(root).measure().bytes()).isEqualTo(Long.MAX_VALUE);
    }

    @Test
    void anAncestorsLimitBindsAndItsFileCacheCountsAsFree() throws IOException {
        write("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable:    8000000 kB\n");
        write("proc/self/cgroup", "0::/pods/ours\n");
        write("sys/fs/cgroup/pods/ours/memory.max", "max\n");
        write("sys/fs/cgroup/pods/ours/memory.current", "100\n");
        write("sys/fs/cgroup/pods/memory.max", "1048576\n");
        write("sys/fs/cgroup/pods/memory.current", "48576\n");
        write("sys/fs/cgroup/pods/memory.stat", "shmem 9000\ninactive_file 500\nactive_file 76\n");

        assertThat(new MemoryHeadroom(root).measure())
                .isEqualTo(new MemoryHeadroom.Room(1_000_576, "the cgroup's limit of 1 MiB"));
    }

    @Test
    void readsCgroupVersion1AndTakesTheSmallerBound() throws IOException {
        write("proc/meminfo", "MemAvailable: 4 kB\n");
        write("proc/self/cgroup", "4:memory:/elsewhere\n");
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
        write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
        assertThat(new MemoryHeadroom(root).measure().bytes()).isEqualTo(2000);

        write("proc/meminfo", "MemAvailable: 1 kB\n");
        assertThat(new MemoryHeadroom(root).measure().bytes()).isEqualTo(1024);
    }
}
