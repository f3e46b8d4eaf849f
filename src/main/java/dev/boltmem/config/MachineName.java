package dev.boltmem.config;

import dev.boltmem.platform.Os;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.time.Duration;

/** The node's default name. */
final class MachineName {
    private MachineName() {}

    static String find() {
        return find(new Tools("/usr/sbin", Duration.ofSeconds(5)), Os.hostName());
    }

    /** A Mac's host name follows DHCP, and its LocalHostName does not. A machine with neither calls itself "(none)". */
    static String find(Tools tools, String hostName) {
        String name;
        try {
            name = tools.run("scutil", "--get", "LocalHostName");
        } catch (IOException notAMacOrNotSet) {
            name = hostName.replaceFirst("\\.local$", "");
        }
        name = name.replaceAll("[^A-Za-z0-9._:-]", "");
        return name.isEmpty() ? "localhost" : name;
    }
}
