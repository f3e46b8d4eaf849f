package dev.boltmem.service;

import static java.util.stream.Collectors.joining;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.nio.file.Path;

/** A system unit on Linux. */
public final class Systemd implements ServiceManager {
    private static final String UNIT = "boltmem.service";

    private final Path root;
    private final Tools tools;

    public Systemd(Path root, Tools tools) {
        this.root = root;
        this.tools = tools;
    }

    @Override
    public Path jobFile() {
        return root.resolve("etc/systemd/system/" + UNIT);
    }

    @Override
    public String describe(Job job) {
        String launcher = job.launcher().toString();
        String folder = job.folder().toString();
        if (launcher.matches(".*[$\"'\\\\].*") || folder.matches(".*[ \\\\]")) {
            throw Problem.invalid(
                    "systemd cannot run %s in %s. The first must have no quotes, $ or \\, and the second must not end"
                            + " in a space or \\.",
                    Text.quote(launcher), Text.quote(folder));
        }
        String environment = job.environment().entrySet().stream()
                .map(variable -> quote(variable.getKey() + "=" + variable.getValue()))
                .collect(joining(" "));
        // Variables are expanded in the command, but not in the environment.
        String command = job.command().stream()
                .map(word -> quote(word).replace("$", "$$"))
                .collect(joining(" "));
        return """
                [Unit]
                Description=boltmem, shared memory for inference workers
                Wants=network-online.target
                After=network-online.target

                [Service]
                Type=exec
                User=%s
                WorkingDirectory=%s
                Environment=%s
                ExecStart=%s
                Restart=always
                RestartSec=2
                # A place for a socket that is shared with a group.
                RuntimeDirectory=boltmem
                RuntimeDirectoryPreserve=yes
                # Memory that is registered for RDMA is locked.
                LimitMEMLOCK=infinity
                LimitNOFILE=65536
                # The broker stops its own link processes, and its keeper must outlive it.
                KillMode=process
                OOMPolicy=continue
                TimeoutStopSec=15
                SuccessExitStatus=143

                [Install]
                WantedBy=multi-user.target
                """.formatted(job.user(), folder.replace("%", "%%"), environment, command);
    }

    private static String quote(String word) {
        return '"' + word.replace("\\", "\\\\").replace("\"", "\\\"").replace("%", "%%") + '"';
    }

    @Override
    public void prepare(Job job) {}

    @Override
    public void start() throws IOException {
        tools.run("systemctl", "daemon-reload");
        tools.run("systemctl", "enable", "--now", UNIT);
    }

    @Override
    public void stop() throws IOException {
        tools.run("systemctl", "disable", "--now", UNIT);
    }

    @Override
    public void restart() throws IOException {
        tools.run("systemctl", "restart", UNIT);
    }

    @Override
    public String logCommand() {
        return "journalctl -u boltmem";
    }
}
