package dev.boltmem.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.boltmem.common.Problem;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.testing.TempFolders;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StartupTest {
    private static String refusal(String... settings) {
        try (TestBroker started = TestBroker.start("refused", settings)) {
            throw new AssertionError("it started with " + List.of(settings));
        } catch (RuntimeException refused) {
            return Problem.from(refused).detail();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    server.address=0.0.0.0          | boltmem.token must be set
                    boltmem.cluster-secret=short    | has 5 characters, and needs 32
                    boltmem.capcity=1GB             | boltmem.capcity is not a setting
                    boltmem.capacity=plenty         | boltmem.capacity must be a number of bytes
                    boltmem.idle-slab-timeout=60    | must be at least 1s
                    boltmem.peers=http://b:7471     | not HOST:PORT
                    boltmem.token-file=/no/such     | boltmem.token-file names a missing file
                    boltmem.token-file=/tmp         | /tmp, which cannot be read
                    boltmem.socket-group=no-group   | to the group no-group
                    boltmem.rdma.message-size=100KB | must be a power of two
                    """)
    void aBadSettingIsNamed(String setting, String cause) {
        assertThat(refusal(setting)).contains(cause);
    }

    @Test
    void theSocketIsNeverTakenFromAnyoneElse() {
        assertThat(refusal("boltmem.socket=/tmp/" + "x".repeat(120))).contains("125 bytes", "shorter boltmem.socket");
        try (TestBroker first = TestBroker.start("first")) {
            assertThat(refusal("boltmem.socket=" + first.socket())).contains("Another broker is using");
            assertThat(refusal("boltmem.peer-port=" + first.peerPort())).contains("boltmem.peer-port");

            Path file = first.socket().resolveSibling("notes");
            TempFolders.write(file, "mine");
            assertThat(refusal("boltmem.socket=" + file)).contains("is not a socket");
            assertThat(file).hasContent("mine");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "boltmem.token=hunter2 x",
                "boltmem.token-file=hunter2",
                "boltmem.token:hunter2=",
                "boltmem.tokne=hunter2",
                "boltmem.cluster-secret=hunter2",
                "boltmem.cluster-secret-file=hunter2"
            })
    void aRefusalNeverShowsTheSecret(String setting) {
        assertThat(refusal(setting)).contains("boltmem.").doesNotContain("hunter2");
    }

    @Test
    void aSocketWhoseBacklogIsFullIsNotStaleAndItsFolderMayBeALink() throws IOException {
        Path folder = TempFolders.create();
        Path socket = Files.createSymbolicLink(folder.resolve("link"), folder).resolve("s");
        List<NativeSocket> waiting = new ArrayList<>();
        NativeListener other = NativeListener.at(socket);
        try {
            assertThatIOException().isThrownBy(() -> {
                while (true) {
                    waiting.add(NativeSocket.connect(socket, 100));
                }
            });
            assertThat(refusal("boltmem.socket=" + socket)).contains("Another program is listening");
        } finally {
            waiting.forEach(NativeSocket::close);
            other.close();
        }
        TestBroker.start("heir", "boltmem.socket=" + socket).close();
        TempFolders.delete(folder);
    }

    @Test
    void aGroupNeedsASocketThatItCanReach() {
        assertThat(refusal("boltmem.socket-group=staff", "boltmem.socket=")).contains("needs boltmem.socket,");
    }

    @Test
    void withoutAClusterSecretNoPeerPortOpens() {
        assertThat(refusal("boltmem.cluster-secret=", "boltmem.peers=127.0.0.1:1"))
                .contains("needs boltmem.cluster-secret");
        try (TestBroker alone = TestBroker.start("alone", "boltmem.cluster-secret=")) {
            assertThat(alone.json("/node").get("peerPort").isNull()).isTrue();
        }
    }
}
