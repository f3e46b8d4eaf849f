package dev.boltmem.service;

import static java.util.stream.Collectors.joining;

import dev.boltmem.common.Folders;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileOwnerAttributeView;
import java.nio.file.attribute.UserPrincipal;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A LaunchDaemon on macOS. Local Network privacy would keep a LaunchAgent from its peers. */
public final class Launchd implements ServiceManager {
    private static final String LABEL = "dev.boltmem";
    private static final String TARGET = "system/" + LABEL;
    private static final int STOP_SECONDS = 15;

    private final Path root;
    private final Tools tools;

    public Launchd(Path root, Tools tools) {
        this.root = root;
        this.tools = tools;
    }

    @Override
    public Path jobFile() {
        return root.resolve("Library/LaunchDaemons/" + LABEL + ".plist");
    }

    /** For what the JVM itself prints. launchd never rotates it, so the broker's own log is another file. */
    private Path output() {
        return root.resolve("Library/Logs/boltmem.log");
    }

    private Path log() {
        return root.resolve("Library/Logs/boltmem/broker.log");
    }

    @Override
    public String describe(Job job) {
        String command = job.command().stream().map(Launchd::string).collect(joining("\n    "));
        Map<String, String> variables = new TreeMap<>(job.environment());
        variables.put("LOGGING_FILE_NAME", log().toString());
        variables.put("LOGGING_THRESHOLD_CONSOLE", "OFF");
        variables.put("LOGGING_LOGBACK_ROLLINGPOLICY_TOTALSIZECAP", "100MB");
        String environment = variables.entrySet().stream()
                .map(variable -> "<key>" + variable.getKey() + "</key>" + string(variable.getValue()))
                .collect(joining("\n    "));
        // Only a daemon with no UserName is known to be exempt from Local Network privacy.
        String user = job.user().equals("root") ? "" : "\n  <key>UserName</key>" + string(job.user());
        String log = string(output().toString());
        return """
                <?xml version="1.0" encoding="UTF-8"?>
                <!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
                <plist version="1.0">
                <dict>
                  <key>Label</key>%s%s
                  <key>WorkingDirectory</key>%s
                  <key>ProgramArguments</key>
                  <array>
                    %s
                  </array>
                  <key>EnvironmentVariables</key>
                  <dict>
                    %s
                  </dict>
                  <key>KeepAlive</key><true/>
                  <!-- The keeper must outlive the broker. -->
                  <key>AbandonProcessGroup</key><true/>
                  <!-- Any other type is throttled. -->
                  <key>ProcessType</key><string>Interactive</string>
                  <key>ExitTimeOut</key><integer>%d</integer>
                  <key>StandardOutPath</key>%s
                  <key>StandardErrorPath</key>%s
                </dict>
                </plist>
                """.formatted(
                string(LABEL), user, string(job.folder().toString()), command, environment, STOP_SECONDS, log, log);
    }

    private static String string(String text) {
        return "<string>" + text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") + "</string>";
    }

    /** The job's user cannot make a file in the folder of logs. */
    @Override
    public void prepare(Job job) throws IOException {
        UserPrincipal user =
                root.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(job.user());
        Files.setOwner(Folders.create(log().resolveSibling(".").normalize()), user);
        for (Path file : List.of(output(), log())) {
            // Its user could have put a link there, which root must not follow.
            Files.newByteChannel(file, StandardOpenOption.CREATE, StandardOpenOption.APPEND, LinkOption.NOFOLLOW_LINKS)
                    .close();
            Files.getFileAttributeView(file, FileOwnerAttributeView.class, LinkOption.NOFOLLOW_LINKS)
                    .setOwner(user);
        }
    }

    @Override
    public void start() throws IOException {
        tools.run("launchctl", "enable", TARGET);
        tools.run("launchctl", "bootstrap", "system", jobFile().toString());
    }

    /** {@code bootout} may return or fail while the job is ending, and until it has gone another cannot be loaded. */
    @Override
    public void stop() throws IOException {
        if (!isLoaded()) {
            return;
        }
        IOException refusal = null;
        try {
            tools.run("launchctl", "bootout", TARGET);
        } catch (IOException perhapsInProgress) {
            refusal = perhapsInProgress;
        }
        for (int tenths = 0; isLoaded(); tenths++) {
            if (tenths > 2 * 10 * STOP_SECONDS || !Threads.sleep(100)) {
                throw refusal != null
                        ? refusal
                        : new IOException("launchd still has " + TARGET + " after " + 2 * STOP_SECONDS + " s");
            }
        }
    }

    private boolean isLoaded() {
        try {
            tools.run("launchctl", "print", TARGET);
            return true;
        } catch (IOException unknownToLaunchd) {
            return false;
        }
    }

    @Override
    public String logCommand() {
        return "tail " + log() + " " + output();
    }

    @Override
    public String advice(Job job) {
        return job.user().equals("root")
                ? ""
                : " macOS may keep a daemon that is not root from the local network. If peers show \"No route to host\","
                        + " `boltmem doctor` gives the remedy.";
    }
}
