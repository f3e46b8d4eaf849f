package dev.boltmem.doctor.check;

import dev.boltmem.doctor.report.Finding;
import dev.boltmem.process.Tools;
import dev.boltmem.rdma.process.LinkProcess;
import java.io.IOException;
import java.util.Optional;

/**
 * Says whether a broker may be using a Thunderbolt port. Doctor then leaves the port alone: its few PDs and MRs are
 * shared by all processes, and one that hangs in the driver takes the others with it. Other devices can be shared.
 */
public final class PortClaims {
    private static final String THUNDERBOLT_PREFIX = "rdma_en";

    private final RunningBroker broker;
    private final Tools tools;

    public PortClaims(RunningBroker broker, Tools tools) {
        this.broker = broker;
        this.tools = tools;
    }

    Optional<String> holderOf(String device) {
        if (!device.startsWith(THUNDERBOLT_PREFIX)) {
            return Optional.empty();
        }
        return broker.here() ? Optional.of("the broker") : linkProcess();
    }

    Optional<Finding> brokersAccountOf(String device, Finding.Topic topic) {
        return broker.port(device, topic);
    }

    /** Finds a broker at another URL, and a link process that hangs on after its broker has gone. */
    private Optional<String> linkProcess() {
        try {
            return tools.run("ps", "-A", "-ww", "-o", "pid=", "-o", "command=")
                    .lines()
                    .filter(line -> line.contains(LinkProcess.class.getName()))
                    .map(line -> "a broker's link process (pid " + line.strip().split(" ", 2)[0] + ")")
                    .findFirst();
        } catch (IOException unknown) {
            return Optional.of("a broker that doctor cannot look for (" + unknown.getMessage() + ")");
        }
    }
}
