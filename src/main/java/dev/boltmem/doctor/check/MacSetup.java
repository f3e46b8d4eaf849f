package dev.boltmem.doctor.check;

import dev.boltmem.common.Text;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Topic;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The settings of macOS that RDMA depends on, as its own tools report them. */
public final class MacSetup {
    private static final Pattern VERSION = Pattern.compile("(\\d{1,4})(?:\\.(\\d{1,4}))?(?:\\.\\d+)?");
    private static final Pattern BRIDGE = Pattern.compile("(?m)^bridge0: flags=\\w+<([^>]*)>.*\\n((?:[ \\t].*\\n?)*+)");
    private static final Pattern MEMBER = Pattern.compile("member: (\\w+)");
    private static final Pattern SLEEP_MINUTES = Pattern.compile("(?m)^\\s*sleep\\s+(\\d+)");
    private static final Pattern SLEEP_DISABLED = Pattern.compile("(?m)^\\s*SleepDisabled\\s+1");

    private interface Check {
        Finding run(Topic topic) throws IOException;
    }

    private final Tools tools;

    public MacSetup(Tools tools) {
        this.tools = tools;
    }

    public Finding version() {
        return check("setup.os", "macOS", topic -> {
            String text = tools.run("sw_vers", "-productVersion").strip();
            Matcher version = VERSION.matcher(text);
            if (!version.matches()) {
                throw notUnderstood("sw_vers", text);
            }
            int major = Integer.parseInt(version.group(1));
            int minor = version.group(2) == null ? 0 : Integer.parseInt(version.group(2));
            return major > 26 || (major == 26 && minor >= 2)
                    ? topic.ok(text)
                    : topic.blocking(
                            text + ", and RDMA needs 26.2 or later", "update macOS; see: softwareupdate --list");
        });
    }

    public Finding rdmaSwitch() {
        return check("setup.rdma_ctl", "rdma_ctl status", topic -> {
            String status = tools.run("rdma_ctl", "status").strip();
            return switch (status) {
                case "enabled" -> topic.ok(status);
                case "disabled" -> topic.blocking(status, "start in Recovery, open Terminal and run: rdma_ctl enable");
                default -> throw notUnderstood("rdma_ctl", status);
            };
        });
    }

    public Finding thunderboltBridge() {
        return check("setup.bridge", "Thunderbolt Bridge", topic -> {
            Matcher bridge = BRIDGE.matcher(tools.run("ifconfig", "-a"));
            if (!bridge.find()) {
                return topic.ok("there is no bridge0");
            }
            List<String> members = MEMBER.matcher(bridge.group(2))
                    .results()
                    .map(member -> member.group(1))
                    .toList();
            if (members.isEmpty()) {
                return topic.ok("bridge0 has no members");
            }
            boolean up = List.of(bridge.group(1).split(",", -1)).contains("UP");
            return topic.warning(
                    "bridge0 joins " + String.join(", ", members)
                            + (up ? ": cables in a loop flood the network, and" : ": it is down, but while it exists")
                            + " the ports do not keep addresses of their own",
                    "delete it in System Settings > Network > ... > Manage Virtual Interfaces");
        });
    }

    public Finding idleSleep() {
        return check("setup.sleep", "idle sleep", topic -> {
            String settings = tools.run("pmset", "-g");
            if (SLEEP_DISABLED.matcher(settings).find()) {
                return topic.ok("sleep is disabled");
            }
            String minutes = firstGroup(SLEEP_MINUTES, settings).orElseThrow(() -> notUnderstood("pmset", settings));
            return minutes.equals("0")
                    ? topic.ok("never")
                    : topic.warning("after " + minutes + " min, which ends every link", "sudo pmset -a sleep 0");
        });
    }

    private static Finding check(String id, String name, Check check) {
        Topic topic = new Topic(id, name);
        try {
            return check.run(topic);
        } catch (IOException failure) {
            return topic.notMeasured(Text.causeOf(failure));
        }
    }

    private static Optional<String> firstGroup(Pattern pattern, String text) {
        return pattern.matcher(text).results().findFirst().map(match -> match.group(1));
    }

    private static IOException notUnderstood(String tool, String output) {
        return new IOException(tool + " printed " + Text.quote(output) + ", which doctor does not understand");
    }
}
