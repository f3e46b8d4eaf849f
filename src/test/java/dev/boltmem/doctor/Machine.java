package dev.boltmem.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.common.Json;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Report;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine;

/** A machine for doctor to examine: its own PATH, home and system root, and a broker URL at which nothing listens. */
public final class Machine {
    record Run(int status, String out, String err) {
        Report report() {
            return Json.MAPPER.readValue(out, Report.class);
        }

        Finding finding(String id) {
            return report().sections().stream()
                    .flatMap(section -> section.findings().stream())
                    .filter(finding -> finding.id().equals(id))
                    .findFirst()
                    .orElseThrow(() -> new AssertionError("no finding " + id + " in " + out));
        }

        Finding expect(String id, Finding.Status status, String... words) {
            return Machine.expect(finding(id), status, words);
        }
    }

    private final Path folder;
    private final Map<String, String> environment = new HashMap<>();

    public Machine(Path folder) throws IOException {
        this.folder = folder;
        // Other tests' link processes are not on this machine.
        script("ps", "exit 0");
        environment.put("PATH", folder.resolve("bin").toString());
        environment.put("HOME", folder.resolve("home").toString());
        try (ServerSocket reserved = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            environment.put("BOLTMEM_URL", "http://127.0.0.1:" + reserved.getLocalPort());
        }
    }

    /** Each of the words is in the finding's detail or its fix. */
    public static Finding expect(Finding finding, Finding.Status status, String... words) {
        assertThat(finding.status()).as("%s", finding).isEqualTo(status);
        for (String word : words) {
            assertThat(finding.detail() + "\n" + finding.fix()).contains(word);
        }
        return finding;
    }

    public Path folder() {
        return folder;
    }

    public Map<String, String> environment() {
        return environment;
    }

    public Tools tools() {
        return new Tools(environment.get("PATH"), Duration.ofSeconds(60));
    }

    public Path write(String path, String text) throws IOException {
        Path file = folder.resolve(path);
        Files.createDirectories(file.getParent());
        return Files.writeString(file, text);
    }

    public void script(String name, String body) throws IOException {
        Path script = write("bin/" + name, "#!/bin/sh\n" + body + "\n");
        Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
    }

    /** Adds a tool that prints this, but only if it is given just these arguments. */
    public void tool(String name, String arguments, String output) throws IOException {
        Path printed = write("output/" + name, output);
        script(name, "[ \"$*\" = '" + arguments + "' ] || exit 64\nexec /bin/cat '" + printed + "'");
    }

    Run doctor(String... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = new CommandLine(new DoctorCommand(environment))
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(err))
                .execute(Stream.concat(Stream.of("--system-root=" + folder), Stream.of(arguments))
                        .toArray(String[]::new));
        return new Run(status, out.toString(), err.toString());
    }
}
