package dev.boltmem.testing;

import dev.boltmem.concurrent.Threads;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A broker whose verbs library is the Thunderbolt simulator. native/test/thunderbolt/README.md has its settings. */
public final class SimulatedMac {
    private static final Path LIBRARY = Path.of("target/native-test/thunderbolt/librdma.so");

    /** Less than a Mac needs, to save time. */
    private static final int QUIET_MS = 300;

    private final String node;
    private final Path folder;
    private final Path fabric;
    private TestBroker broker;

    SimulatedMac(String node, Path folder, Path fabric, String... configuration) throws IOException {
        this.node = node;
        this.folder = folder;
        this.fabric = fabric;
        Files.createDirectories(folder.resolve("faults"));
        Files.copy(LIBRARY, folder.resolve("librdma.so"));
        configure(configuration);
    }

    /** Only processes that start later see it. */
    public void configure(String... lines) {
        TempFolders.write(
                folder.resolve("thunderbolt.conf"),
                "fabric " + fabric + "\noptions quiet_ms=" + QUIET_MS + "\n" + String.join("\n", lines) + "\n");
    }

    public String librarySetting() {
        return "boltmem.rdma.library=" + folder.resolve("librdma.so");
    }

    public TestBroker start(String... settings) {
        broker = TestBroker.start(
                node,
                Stream.concat(
                                Stream.of(librarySetting(), "boltmem.rdma.quiet-time=" + QUIET_MS + "ms"),
                                Stream.of(settings))
                        .toArray(String[]::new));
        return broker;
    }

    public void fault(String line) {
        TempFolders.write(folder.resolve("faults").resolve(line.split(" ", 2)[0]), line + "\n");
        // The simulator looks for changes every 2 ms.
        Threads.sleep(10);
    }

    public void clearFault(String name) throws IOException {
        Files.delete(folder.resolve("faults").resolve(name));
        Threads.sleep(10);
    }

    public List<String> events(String kind) {
        Path events = folder.resolve("events");
        return Files.exists(events)
                ? TempFolders.read(events)
                        .lines()
                        .filter(line -> line.startsWith(kind + " "))
                        .toList()
                : List.of();
    }

    /** What that process has registered and not deregistered. */
    public long liveMrs(long pid) {
        return events("reg_mr", pid).stream()
                        .filter(event -> event.contains(" result=0 "))
                        .count()
                - events("dereg_mr", pid).size();
    }

    public List<String> events(String kind, long pid) {
        return events(kind).stream()
                .filter(event -> event.contains(" pid=" + pid + " "))
                .toList();
    }

    public long messagesReceived(String port) throws IOException {
        return counter(port, 3);
    }

    public long bytesReceived(String port) throws IOException {
        return counter(port, 4);
    }

    private long counter(String port, int index) throws IOException {
        return ByteBuffer.wrap(Files.readAllBytes(folder.resolve("counters-" + port)))
                .order(ByteOrder.nativeOrder())
                .getLong(8 * index);
    }

    public String violations() {
        Path violations = folder.resolve("violations");
        return Files.exists(violations) ? TempFolders.read(violations) : "";
    }

    public void stop() {
        if (broker != null) {
            broker.close();
            broker = null;
        }
    }
}
