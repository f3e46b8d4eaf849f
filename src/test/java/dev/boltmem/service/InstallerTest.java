package dev.boltmem.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.boltmem.common.Problem;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Against doubles of launchctl and systemctl, which refuse what those refuse. A socket stands for the broker. */
@ParameterizedClass
@ValueSource(strings = {"launchctl", "systemctl"})
class InstallerTest {
    private static final String DOUBLE = """
            #!/bin/sh
            cd "${0%/*}"
            case "$*" in
            'enable system/dev.boltmem') ;;
            'print system/dev.boltmem') test -e running && if test -e ending; then rm ending running; fi ;;
            'bootout system/dev.boltmem') touch ending && exit 36 ;;
            'bootstrap system '*) test ! -e running && ! grep -q refused "$3" && cp "$3" running ;;
            daemon-reload) cp etc/systemd/system/boltmem.service loaded ;;
            'enable --now boltmem.service') test -e running || { ! grep -q refused loaded && cp loaded running; } ;;
            'disable --now boltmem.service') test -e etc/systemd/system/boltmem.service && rm -f running ;;
            'restart boltmem.service') cp loaded running ;;
            *) exit 64 ;;
            esac
            """;

    @Parameter
    String tool;

    @TempDir
    Path root;

    private ServiceManager manager;
    private Installer installer;
    private InetSocketAddress rest;
    private ServerSocket broker;

    @BeforeEach
    void makeSystem() throws IOException {
        for (String folder : List.of("etc/systemd/system", "Library/LaunchDaemons", "Library/Logs")) {
            Files.createDirectories(root.resolve(folder));
        }
        Files.setPosixFilePermissions(
                Files.writeString(root.resolve(tool), DOUBLE), PosixFilePermissions.fromString("rwx------"));
        Tools tools = new Tools(root.toString(), Duration.ofSeconds(60));
        manager = tool.equals("launchctl") ? new Launchd(root, tools) : new Systemd(root, tools);
        broker = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        rest = (InetSocketAddress) broker.getLocalSocketAddress();
        broker.close();
        installer = new Installer(new Listening(), Duration.ofSeconds(1));
    }

    @AfterEach
    void stopBroker() throws IOException {
        broker.close();
    }

    private static Job job(String node) {
        return job(node, System.getProperty("user.name"));
    }

    private static Job job(String node, String user) {
        return new Job(Path.of("/opt/boltmem"), List.of("--boltmem.node=" + node), user, Path.of("/"), Map.of());
    }

    @Test
    void installsReplacesAndRemoves() throws IOException {
        installer.install(job("first"), rest);
        assertThat(root.resolve("running")).hasContent(manager.describe(job("first")));
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(manager.jobFile())))
                .isEqualTo("rw-r--r--");

        installer.install(job("second"), rest);
        assertThat(root.resolve("running")).hasContent(manager.describe(job("second")));

        assertThat(installer.uninstall()).isTrue();
        assertThat(root.resolve("running")).doesNotExist();
        assertThat(manager.jobFile().getParent()).isEmptyDirectory();
        assertThat(installer.uninstall()).isFalse();
    }

    @Test
    void restartsOnlyAJobThatKeepsItsRegions() throws IOException {
        assertThatThrownBy(installer::restart).hasMessageContaining("not installed");
        installer.install(job("first"), rest);
        assertThatThrownBy(installer::restart).hasMessageContaining("an earlier release wrote it");

        Job job = new Job(
                Path.of("/opt/boltmem"),
                List.of(),
                System.getProperty("user.name"),
                Path.of("/"),
                Map.of(Installer.REST_ADDRESS, "127.0.0.1:" + rest.getPort()));
        installer.install(job, rest);
        Files.writeString(root.resolve("running"), "the earlier broker");

        assertThat(installer.restart()).isEqualTo(rest.getPort());
        assertThat(root.resolve("running")).hasContent(manager.describe(job));
    }

    @Test
    void aJobThatFailsLeavesNothing() {
        assertThatThrownBy(() -> installer.install(job("crashing"), rest))
                .hasMessageContainingAll("did not open port", manager.logCommand(), "Nothing is installed");
        assertThat(root.resolve("running")).doesNotExist();
        assertThat(manager.jobFile().getParent()).isEmptyDirectory();
    }

    @Test
    void aJobThatFailsGivesWayToTheEarlierOne() throws IOException {
        installer.install(job("first"), rest);
        for (String failing : List.of("crashing", "refused")) {
            assertThatThrownBy(() -> installer.install(job(failing), rest)).hasMessageEndingWith("job is back.");
            assertThat(root.resolve("running")).hasContent(manager.describe(job("first")));
            assertThat(manager.jobFile()).hasSameTextualContentAs(root.resolve("running"));
        }
    }

    @Test
    void anotherProgramOnThePortIsNotTakenForTheBroker() throws IOException {
        listen();
        assertThatThrownBy(() -> installer.install(job("first"), rest)).hasMessageContaining("is taken");
        assertThat(manager.jobFile()).doesNotExist();
    }

    @Test
    void anUnknownUserIsRefusedWhileTheEarlierJobRunsOn() throws IOException {
        installer.install(job("first"), rest);
        ServerSocket running = broker;
        assertThatThrownBy(() -> installer.install(job("second", "no-such-user"), rest))
                .isInstanceOf(Problem.class)
                .hasMessageContaining("no-such-user");
        assertThat(running.isClosed()).isFalse();
    }

    private void listen() throws IOException {
        broker = new ServerSocket(rest.getPort(), 50, rest.getAddress());
    }

    /** Opens the port while the double runs a job that does not crash. */
    private final class Listening implements ServiceManager {
        @Override
        public Path jobFile() {
            return manager.jobFile();
        }

        @Override
        public String describe(Job job) {
            return manager.describe(job);
        }

        @Override
        public void prepare(Job job) throws IOException {
            manager.prepare(job);
        }

        @Override
        public void start() throws IOException {
            manager.start();
            if (!Files.readString(root.resolve("running")).contains("crashing")) {
                listen();
            }
        }

        @Override
        public void stop() throws IOException {
            manager.stop();
            broker.close();
        }

        @Override
        public void restart() throws IOException {
            manager.restart();
        }

        @Override
        public String logCommand() {
            return manager.logCommand();
        }
    }
}
