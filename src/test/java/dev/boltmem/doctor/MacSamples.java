package dev.boltmem.doctor;

import java.io.IOException;

/** Output of macOS tools, in the forms that appear in public bug reports and projects' fixtures. */
public final class MacSamples {
    public static final String PROFILER_ARGUMENTS = "-json SPPCIDataType SPDisplaysDataType";

    public static final String INTERFACES = """
            lo0: flags=8049<UP,LOOPBACK,RUNNING,MULTICAST> mtu 16384
            \tinet 127.0.0.1 netmask 0xff000000
            en2: flags=8863<UP,BROADCAST,SMART,RUNNING,SIMPLEX,MULTICAST> mtu 1500
            \tinet 10.77.2.1 netmask 0xfffffffc broadcast 10.77.2.3
            \tstatus: active
            """;

    /** Virtual machines' bridges start at 100, and have nothing to do with Thunderbolt. */
    public static final String BRIDGES = """
            bridge0: flags=8863<UP,BROADCAST,SMART,RUNNING,SIMPLEX,MULTICAST> mtu 1500
            \toptions=63<RXCSUM,TXCSUM,TSO4,TSO6>
            \tConfiguration:
            \t\tid 0:0:0:0:0:0 priority 0 hellotime 0 fwddelay 0
            \tmember: en2 flags=3<LEARNING,DISCOVER>
            \t        ifmaxaddr 0 port 10 priority 0 path cost 0
            \tmember: en3 flags=3<LEARNING,DISCOVER>
            \t        ifmaxaddr 0 port 11 priority 0 path cost 0
            \tstatus: active
            bridge100: flags=8863<UP,BROADCAST,SMART,RUNNING,SIMPLEX,MULTICAST> mtu 1500
            \tmember: vmenet0 flags=3<LEARNING,DISCOVER>
            """;

    private MacSamples() {}

    public static String powerSettings(int sleepDisabled, int sleepMinutes) {
        return """
                System-wide power settings:
                 SleepDisabled\t\t%d
                Currently in use:
                 Sleep On Power Button 1
                 disksleep            10
                 sleep                %d (sleep prevented by powerd)
                 displaysleep         0
                """.formatted(sleepDisabled, sleepMinutes);
    }

    static void makeHealthy(Machine mac) throws IOException {
        mac.tool("sw_vers", "-productVersion", "26.4.1\n");
        mac.tool("rdma_ctl", "status", "enabled\n");
        mac.tool("ifconfig", "-a", INTERFACES);
        mac.tool("pmset", "-g", powerSettings(0, 0));
        mac.tool("system_profiler", PROFILER_ARGUMENTS, "{\"SPDisplaysDataType\": [], \"SPPCIDataType\": []}");
    }
}
