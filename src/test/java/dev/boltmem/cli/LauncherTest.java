package dev.boltmem.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.app.Main;
import dev.boltmem.client.Checkpoints;
import dev.boltmem.client.Programs;
import dev.boltmem.client.Relay;
import dev.boltmem.client.SharedBrokers;
import dev.boltmem.doctor.Machine;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Runs bin/boltmem as a user would: through a link, in an unpacked archive. Its jar points at this build's classes. */
class LauncherTest {
    private static final TestBroker HERE = SharedBrokers.HERE;

    @TempDir
    Path folder;

    private final Map<String, String> environment = new HashMap<>();
    private String launcher;

    @BeforeEach
    void unpack() throws IOException {
        Path archive = Files.createDirectory(folder.resolve("an archive"));
        Files.copy(Path.of("bin/boltmem"), archive.resolve("boltmem"), StandardCopyOption.COPY_ATTRIBUTES);
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, Main.class.getName());
        manifest.getMainAttributes()
                .put(
                        Attributes.Name.CLASS_PATH,
                        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                                .map(entry -> Path.of(entry).toUri().toString())
                                .collect(Collectors.joining(" ")));
        new JarOutputStream(Files.newOutputStream(archive.resolve("boltmem.jar")), manifest).close();
        Path links = Files.createDirectory(folder.resolve("links"));
        launcher = Files.createSymbolicLink(links.resolve("boltmem"), Path.of("../an archive/boltmem"))
                .toString();
        environment.put("PATH", links + File.pathSeparator + System.getenv("PATH"));
        environment.put("JAVA_HOME", System.getProperty("java.home"));
        environment.put("BOLTMEM_URL", HERE.url());
    }

    @AfterEach
    void emptyOut() {
        SharedBrokers.emptyOut();
    }

    @Test
    void onAMacTheNewestJdkIsFoundWithoutAskingForAVersion() throws Exception {
        Machine mac = new Machine(folder.resolve("mac"));
        mac.script("java_home", "[ $# = 0 ] && echo '" + environment.put("JAVA_HOME", "") + "'");
        mac.script("java", "exit 1");
        Path script = Path.of(launcher).toRealPath();
        Path stubs = mac.folder().resolve("bin");
        Files.writeString(script, Files.readString(script).replaceAll("/usr/(libexec|bin)/java", stubs + "/java"));
        environment.put("PATH", stubs + File.pathSeparator + environment.get("PATH"));

        assertThat(Programs.run(environment, launcher, "--version").expect(0).out())
                .startsWith("boltmem ");
    }

    @Test
    void theManualsExamplesRun() throws Exception {
        String script = String.join("", Programs.examples("command-line.md", "sh"));
        Checkpoints.writeSharded(folder.resolve("Llama-3.2-1B"), 10, 1);

        Programs.Result result = Programs.finish(Programs.command(environment, "sh", "-ec", script)
                .directory(folder.toFile())
                .start());

        assertThat(result.expect(0).out()).contains("model=llama", "to weights-again on studio-1", "Loaded llama");
    }

    @Test
    void aCommandLoadsNeitherSpringNorJacksonsMapperAndKeepsTextThatIsNotAscii() throws Exception {
        Path classes = folder.resolve("classes");
        environment.put("BOLTMEM_JAVA_OPTS", "-XX:+UseParallelGC -Xlog:class+load:file=" + classes);
        environment.put("LC_ALL", "C");

        Programs.run(environment, "sh", "-c", "boltmem create kv --size 1 -l \"by=$(printf 'Zo\\303\\253')\"")
                .expect(0);

        assertThat(HERE.json("/regions/kv").at("/labels/by").asString()).isEqualTo("Zoë");
        assertThat(Files.readString(classes))
                .contains("picocli.")
                .doesNotContain("org.springframework.", "tools.jackson.databind.", "com.sun.jna.", "boltmem.doctor.");
    }

    @Test
    void aMisplacedCommandDoesNotStartABroker() throws Exception {
        // Should it start one after all, the bad port stops that.
        assertThat(Programs.run(environment, launcher, "--server.port=none", "--token", "hunter2", "ls")
                        .expect(2)
                        .err())
                .contains("Argument 3", "A command comes first")
                .doesNotContain("hunter2");
        assertThat(Programs.run(environment, launcher, "serve", "--server.port=none", "--help")
                        .expect(0)
                        .out())
                .contains("Run the broker");
    }

    /** SIGTERM takes the same path as Ctrl-C, whose SIGINT a build that runs in the background ignores. */
    @Test
    void aSignalCancelsAPush() throws Exception {
        HERE.create("large", 200 << 20);
        SharedBrokers.CABLE.setSlow(true);
        Process push = Programs.command(environment, launcher, "push", "large", "studio-2")
                .start();
        try {
            Eventually.holds(() -> assertThat(
                            HERE.json("/transfers").at("/transfers/0/state").asString(""))
                    .isEqualTo("running"));
        } finally {
            push.toHandle().destroy();
        }

        assertThat(Programs.finish(push).expect(143).err())
                .contains("was cancelled")
                .hasLineCount(1);
        assertThat(HERE.json("/transfers").at("/transfers/0/state").asString()).isEqualTo("cancelled");
    }

    @Test
    void aSignalCancelsAPushToAll() throws Exception {
        HERE.create("large", 200 << 20);
        HERE.post("/regions/large/seal", "").expect(200);
        SharedBrokers.CABLE.setSlow(true);
        Process push = Programs.command(environment, launcher, "push", "large", "--all")
                .start();
        try {
            Eventually.holds(() -> SharedBrokers.THERE.get("/regions/large").expect(200));
        } finally {
            push.toHandle().destroy();
        }

        assertThat(Programs.finish(push).expect(143).err())
                .contains("was cancelled")
                .hasLineCount(1);
        assertThat(SharedBrokers.THERE.json("/regions").get("regions")).isEmpty();
    }

    @Test
    void aSignalDuringAGetLeavesNoFile() throws Exception {
        HERE.create("large", 60 << 20);
        Path downloads = Files.createDirectory(folder.resolve("downloads"));
        try (Relay slow = new Relay(HERE.port())) {
            slow.setSlow(true);
            environment.put("BOLTMEM_URL", "http://127.0.0.1:" + slow.port());
            Process get = Programs.command(
                            environment,
                            launcher,
                            "get",
                            "large",
                            downloads.resolve("out").toString())
                    .start();
            try {
                Eventually.holds(() -> assertThat(downloads)
                        .isDirectoryContaining(file -> file.toFile().length() > 0));
            } finally {
                get.toHandle().destroy();
            }

            assertThat(Programs.finish(get).expect(143).err()).isEmpty();
        }
        assertThat(downloads).isEmptyDirectory();
    }

    @Test
    void passesOverAnOldJavaAndGivesServingItsFlags() throws Exception {
        environment.put("JAVA_HOME", javaThatPrintsItsArguments("1.8.0_392").toString());
        environment.put(
                "PATH",
                javaThatPrintsItsArguments("21.0.2").resolve("bin") + File.pathSeparator + System.getenv("PATH"));
        environment.put("BOLTMEM_JAVA_OPTS", "-Xmx2g");

        assertThat(Programs.run(environment, launcher).expect(0).out())
                .matches("21.0.2 .*-Xmx4g .*ExitOnOutOfMemoryError .*-Xmx2g -jar .*boltmem.jar\n");
        assertThat(Programs.run(environment, launcher, "--version").expect(0).out())
                .contains("TieredStopAtLevel=1")
                .doesNotContain("-Xmx4g");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void saysWhatIsMissing() throws Exception {
        Path old = javaThatPrintsItsArguments("11.0.2");
        environment.put("JAVA_HOME", old.toString());
        environment.put("PATH", old.resolve("bin") + File.pathSeparator + System.getenv("PATH"));
        assertThat(Programs.run(environment, launcher, "ls").expect(1).err()).contains("Java 17", "brew install");

        Files.delete(folder.resolve("an archive/boltmem.jar"));
        assertThat(Programs.run(environment, launcher, "ls").expect(1).err()).contains("make build");
    }

    private Path javaThatPrintsItsArguments(String version) throws IOException {
        Path home = folder.resolve("java-" + version);
        Path java = Files.createDirectories(home.resolve("bin")).resolve("java");
        Files.writeString(home.resolve("release"), "JAVA_VERSION=\"" + version + "\"\n");
        Files.setPosixFilePermissions(
                Files.writeString(java, "#!/bin/sh\necho " + version + " \"$@\"\n"),
                PosixFilePermissions.fromString("rwx------"));
        return home;
    }
}
