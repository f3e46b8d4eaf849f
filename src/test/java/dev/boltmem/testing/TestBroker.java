package dev.boltmem.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.app.Broker;
import dev.boltmem.app.Main;
import dev.boltmem.app.Server;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.context.ConfigurableApplicationContext;

/** A real broker on loopback, on free ports, with 256 MiB in slabs of 64 MiB. Settings are {@code key=value}. */
public final class TestBroker extends Rest implements AutoCloseable {
    public static final String SECRET = "a secret that only the tests use....";

    /** Among a process's settings, this gives it the launcher's collector, which starts slower. */
    public static final String G1 = "test.collector=G1";

    /** The heap that {@code bin/boltmem} gives, in place of a small one. */
    public static final String FULL_HEAP = "test.heap=full";

    private final String node;
    private final Path folder;
    private final ConfigurableApplicationContext context;
    private final Process process;

    private TestBroker(String node, Path folder, ConfigurableApplicationContext context, Process process) {
        super(Integer.parseInt(TempFolders.read(folder.resolve("port")).strip()));
        this.node = node;
        this.folder = folder;
        this.context = context;
        this.process = process;
    }

    /** In this JVM, which is quick. */
    public static TestBroker start(String node, String... settings) {
        Path folder = TempFolders.create();
        try {
            return new TestBroker(
                    node, folder, Server.serve(arguments(node, folder, settings).toArray(String[]::new)), null);
        } catch (RuntimeException refused) {
            TempFolders.delete(folder);
            throw refused;
        }
    }

    /** In a process of its own, which can be killed or stopped. It runs the jar if {@code test.jar} names it. */
    public static TestBroker startProcess(String node, String... settings) {
        Path folder = TempFolders.create();
        Process process = launch(node, folder, settings);
        try {
            Eventually.holds(() -> assertThat(Files.exists(folder.resolve("port")) || !process.isAlive())
                    .isTrue());
            assertThat(process.isAlive())
                    .as(() -> TempFolders.read(folder.resolve("log")))
                    .isTrue();
            return new TestBroker(node, folder, null, process);
        } catch (RuntimeException | AssertionError failed) {
            process.destroyForcibly();
            throw failed;
        }
    }

    /** Its output goes to the file {@code log} in the folder. */
    public static Process launch(String node, Path folder, String... settings) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                Stream.of(settings).anyMatch(G1::equals) ? "-XX:+UseG1GC" : "-XX:+UseSerialGC",
                Stream.of(settings).anyMatch(FULL_HEAP::equals) ? "-Xmx4g" : "-Xmx256m"));
        String jar = System.getProperty("test.jar");
        command.addAll(
                jar == null
                        ? List.of("-cp", System.getProperty("java.class.path"), Main.class.getName())
                        : List.of("-jar", jar));
        command.addAll(arguments(node, folder, settings));
        try {
            ProcessBuilder builder = new ProcessBuilder(command);
            builder.environment()
                    .put("BOLTMEM_CONFIG", folder.resolve("config.yml").toString());
            return builder.redirectErrorStream(true)
                    .redirectOutput(folder.resolve("log").toFile())
                    .start();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static List<String> arguments(String node, Path folder, String... settings) {
        Map<String, String> all = new LinkedHashMap<>();
        Stream.concat(
                        Stream.of(
                                "server.port=0",
                                "boltmem.node=" + node,
                                "boltmem.socket=" + folder.resolve("socket"),
                                "boltmem.port-file=" + folder.resolve("port"),
                                "boltmem.capacity=256MiB",
                                "boltmem.slab-size=64MiB",
                                "boltmem.cluster-secret=" + SECRET,
                                "boltmem.peer-address=127.0.0.1",
                                "boltmem.peer-port=0",
                                "boltmem.warm-up=false",
                                // A test gets the machine's own devices only when it asks for them.
                                "boltmem.rdma.enabled="
                                        + Stream.of(settings).anyMatch(key -> key.startsWith("boltmem.rdma.")),
                                "management.metrics.use-global-registry=false",
                                "spring.main.log-startup-info=false"),
                        Stream.of(settings))
                .forEach(setting -> all.put(setting.split("=", 2)[0], "--" + setting));
        return List.copyOf(all.values());
    }

    public String node() {
        return node;
    }

    public Path socket() {
        return folder.resolve("socket");
    }

    public int peerPort() {
        return json("/node").get("peerPort").asInt();
    }

    /** The setting that makes another broker dial these. */
    public static String peersSetting(TestBroker... peers) {
        return "boltmem.peers="
                + Stream.of(peers).map(peer -> "127.0.0.1:" + peer.peerPort()).collect(Collectors.joining(","));
    }

    /** Waits until both have a link of this transport up to the other. */
    public void awaitLinkWith(TestBroker other, String transport) {
        awaitLinks(other.node, transport, 1);
        other.awaitLinks(node, transport, 1);
    }

    /** Only for a broker in this JVM. */
    public Broker inside() {
        return context.getBean(Broker.class);
    }

    /** Only for a broker in this JVM. */
    public <T> T bean(String name, Class<T> type) {
        return context.getBean(name, type);
    }

    /** Only for a broker in its own process. */
    public Process process() {
        return process;
    }

    public String log() {
        return TempFolders.read(folder.resolve("log"));
    }

    @Override
    public void close() {
        if (context != null) {
            context.close();
        } else {
            process.destroyForcibly().onExit().join();
        }
        TempFolders.delete(folder);
    }
}
