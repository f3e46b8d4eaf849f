package dev.boltmem.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.boltmem.client.Programs;
import dev.boltmem.platform.Os;
import dev.boltmem.testing.LoggedEvents;
import dev.boltmem.testing.TempFolders;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SocketAccessTest {
    /** Ids that need no account. */
    private static final String USER = "54321";

    private static final String GROUP = "54322";

    /** It changes user only after its imports, as the checkout may be closed to others. */
    private static final String WORKER = """
            import encodings.idna, os, sys
            import boltmem
            url, user, *groups = sys.argv[1:]
            os.setgroups([int(group) for group in groups])
            os.setgid(int(user))
            os.setuid(int(user))
            try:
                with boltmem.connect(url, local=True) as broker:
                    broker.open("kv").memoryview()[0] = 7
            except boltmem.NotLocalError as refused:
                print(refused)
            """;

    @Test
    void withoutAGroupOnlyTheBrokersUserAndRootAreLetIn() {
        SocketAccess own = new SocketAccess(501, false);
        assertThatCode(() -> {
                    own.check(501);
                    own.check(0);
                    new SocketAccess(501, true).check(502);
                })
                .doesNotThrowAnyException();

        for (int attempt = 0; attempt < 3; attempt++) {
            assertThatThrownBy(() -> own.check(502)).hasMessageContainingAll("user 501", "as 502", "socket-group");
        }
        assertThatThrownBy(() -> new SocketAccess(0, false).check(503)).hasMessageContaining("as 503");
        assertThat(LoggedEvents.messages())
                .filteredOn(line -> line.contains("as 502"))
                .hasSize(1);
    }

    @Test
    void theFileIsOpenToItsOwnerAndToTheGroupIfThereIsOne() throws IOException {
        Path folder = TempFolders.create();
        String ownGroup =
                Files.readAttributes(folder, PosixFileAttributes.class).group().getName();
        try (SocketFile own = SocketFile.claim(folder.resolve("own"), null);
                SocketFile shared = SocketFile.claim(folder.resolve("shared"), ownGroup)) {
            assertThat(Files.getPosixFilePermissions(own.path()))
                    .isEqualTo(PosixFilePermissions.fromString("rw-------"));
            assertThat(Files.getPosixFilePermissions(shared.path()))
                    .isEqualTo(PosixFilePermissions.fromString("rw-rw----"));
        } finally {
            TempFolders.delete(folder);
        }
    }

    @Test
    void anotherUserIsRefusedEvenIfTheFileLetsThemIn() throws Exception {
        assumeTrue(Os.userId() == 0, "only root can become another user");
        try (TestBroker broker = reachable(TestBroker.start("own"))) {
            assertThat(writeAsOtherUser(broker, USER)).contains("Permission denied");
            Files.setPosixFilePermissions(broker.socket(), PosixFilePermissions.fromString("rw-rw-rw-"));
            assertThat(writeAsOtherUser(broker, USER)).contains("the caller as " + USER);
            assertThat(broker.read("kv")).containsExactly(0);
        }
    }

    @Test
    void aMemberOfTheGroupSharesMemoryAndNobodyElseDoes() throws Exception {
        assumeTrue(Os.userId() == 0, "only root can become another user");
        try (TestBroker broker = reachable(TestBroker.start("shared", "boltmem.socket-group=" + GROUP))) {
            assertThat(writeAsOtherUser(broker, USER)).contains("Permission denied");
            assertThat(broker.read("kv")).containsExactly(0);
            assertThat(writeAsOtherUser(broker, GROUP)).isEmpty();
            assertThat(broker.read("kv")).containsExactly(7);
        }
    }

    private static TestBroker reachable(TestBroker broker) throws IOException {
        Files.setPosixFilePermissions(broker.socket().getParent(), PosixFilePermissions.fromString("rwx--x--x"));
        broker.create("kv", 1);
        return broker;
    }

    private static String writeAsOtherUser(TestBroker broker, String furtherGroup) throws Exception {
        String python =
                Programs.run(Map.of(), "tools/python-for-tests").expect(0).out().strip();
        return Programs.run(
                        Map.of("PYTHONPATH", "clients/python/src"),
                        python,
                        "-c",
                        WORKER,
                        broker.url(),
                        USER,
                        furtherGroup)
                .expect(0)
                .out();
    }
}
