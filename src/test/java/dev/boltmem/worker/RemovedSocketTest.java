package dev.boltmem.worker;

import static dev.boltmem.worker.RawWorker.WORKER;
import static java.nio.file.attribute.PosixFilePermissions.fromString;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TempFolders;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Cleaners of /tmp remove the socket, its lock and its folder under a running broker. */
class RemovedSocketTest {
    private final Path root = TempFolders.create();
    private final Path folder = root.resolve("run");
    private final Path socket = folder.resolve("socket");

    @AfterEach
    void cleanUp() {
        TempFolders.delete(root);
    }

    private TestBroker start(String folderMode, String group) throws IOException {
        Files.setPosixFilePermissions(Files.createDirectory(folder), fromString(folderMode));
        return TestBroker.start("solo", "boltmem.socket=" + socket, "boltmem.socket-group=" + group);
    }

    private void awaitServing(TestBroker broker) {
        Eventually.holds(() -> {
            assertThat(socket).exists();
            assertThat(folder.resolve("socket.lock")).exists();
            assertThat(broker.json("/node").path("socketProblem").asString("")).isEmpty();
            assertThat(nodeAtSocket()).isEqualTo(broker.node());
        });
        broker.get("/actuator/health").expect(200);
    }

    private String nodeAtSocket() {
        try (RawWorker worker = new RawWorker(socket, WORKER)) {
            return worker.welcome.ok().get("node").asString();
        } catch (IOException failure) {
            return failure.toString();
        }
    }

    private static void awaitProblem(TestBroker broker, String words) {
        Eventually.holds(
                () -> assertThat(broker.json("/node").path("socketProblem").asString(""))
                        .contains(words));
        broker.get("/actuator/health").expect(503);
        // A restart would lose every region.
        broker.get("/actuator/health/liveness").expect(200);
        broker.get("/actuator/health/readiness").expect(200);
    }

    /** Tries again if the broker has made its folder anew in between. */
    private void replaceFolderWith(Path other) {
        Eventually.holds(() -> assertThatCode(() -> {
                    Files.move(folder, root.resolve("removed-" + System.nanoTime()));
                    Files.move(other, folder);
                })
                .doesNotThrowAnyException());
    }

    @ParameterizedTest
    @ValueSource(strings = {"run/socket", "run/socket.lock", "run"})
    void whatIsRemovedComesBackAndWorkersStayConnected(String removed) throws IOException {
        try (TestBroker broker = start("rwx------", "");
                RawWorker earlier = new RawWorker(socket, WORKER)) {
            earlier.create("kept", new byte[] {1});

            Files.move(root.resolve(removed), root.resolve("removed"));

            awaitServing(broker);
            assertThat(Files.getPosixFilePermissions(socket)).isEqualTo(fromString("rw-------"));
            assertThat(Files.getPosixFilePermissions(folder)).isEqualTo(fromString("rwx------"));
            assertThatThrownBy(() -> SocketFile.claim(socket, null)).hasMessageContaining("Another broker");
            earlier.call("describe", "{'hold': 1}").ok();
        }
        assertThat(socket).doesNotExist();
    }

    @Test
    void aGroupKeepsItsAccess() throws IOException {
        String group =
                Files.readAttributes(root, PosixFileAttributes.class).group().getName();
        try (TestBroker broker = start("rwxrwx---", group)) {
            Files.move(folder, root.resolve("removed"));

            awaitServing(broker);
            assertThat(Files.getPosixFilePermissions(folder)).isEqualTo(fromString("rwxrwx---"));
            Eventually.holds(
                    () -> assertThat(Files.getPosixFilePermissions(socket)).isEqualTo(fromString("rw-rw----")));
        }
    }

    @Test
    void aPrivateFolderIsNotSwappedForAnOpenOne() throws IOException {
        try (TestBroker broker = start("rwx------", "")) {
            Path open = Files.createDirectory(root.resolve("open"));
            replaceFolderWith(Files.setPosixFilePermissions(open, fromString("rwxrwxrwx")));

            awaitProblem(broker, "not a private folder");
            assertThat(folder).isEmptyDirectory();

            Files.delete(folder);
            awaitServing(broker);
        }
    }

    @Test
    void aPathThatAnotherBrokerHasClaimedIsLeftToIt() throws IOException {
        try (TestBroker other = TestBroker.startProcess("other")) {
            try (TestBroker broker = start("rwxr-xr-x", "")) {
                replaceFolderWith(Files.createSymbolicLink(
                        root.resolve("link"), other.socket().getParent()));

                awaitProblem(broker, "Another broker");
            }
            assertThat(nodeAtSocket()).isEqualTo(other.node());
        }
    }
}
