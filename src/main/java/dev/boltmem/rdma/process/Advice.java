package dev.boltmem.rdma.process;

import dev.boltmem.common.Sizes;
import dev.boltmem.common.Text;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.Os;
import java.io.IOException;
import java.util.List;

/** Turns the errors of verbs calls into causes and remedies. */
final class Advice {
    private static final List<String> COMPLETION_STATUSES = List.of(
            "success",
            "local length error",
            "local queue pair error",
            "local EE context error",
            "local protection error",
            "flushed",
            "memory window error",
            "bad response",
            "local access error",
            "invalid request",
            "remote access error",
            "remote operation error",
            "no answer after all retries",
            "no receive after all retries");

    private Advice() {}

    static String interfaceOf(String device) {
        return device.replaceFirst("^rdma_", "");
    }

    static String portDown(String device, boolean thunderbolt) {
        return "The port of " + device + " is down. "
                + (thunderbolt
                        ? "Join it to another Mac with a Thunderbolt 5 cable, with RDMA enabled on both."
                        : "Check its cable and its network interface with `rdma link`.");
    }

    static String noAddress(String device, boolean thunderbolt) {
        return thunderbolt
                ? device + " has no IPv4 GID, because " + interfaceOf(device) + " has no IPv4 address. Delete"
                        + " Thunderbolt Bridge and give it one, as in `sudo ifconfig " + interfaceOf(device)
                        + " inet 10.0.1.1 netmask 255.255.255.0`."
                : device + " has no GID. Give its network interface an address.";
    }

    static String noProtectionDomain(String device, IOException failure) {
        return device + " gave no protection domain (" + failure.getMessage() + "). Its port may be going down: check"
                + " the cable. If it stays so, earlier programs have leaked them all, and a reboot frees them.";
    }

    /** The numbers are Darwin's. */
    static String cannotPair(String device, boolean thunderbolt, IOException failure) {
        int errno = thunderbolt && failure instanceof NativeException call ? call.errno() : 0;
        String port = interfaceOf(device);
        return Text.causeOf(failure)
                + switch (errno) {
                    case 16 -> ". The device has no queue pair left: stop other RDMA programs on " + device + ".";
                    case 22 ->
                        ". A GID is missing or wrong: check with `ifconfig " + port
                                + "` that both ends have an IPv4 address.";
                    case 60 ->
                        ". The peer cannot be reached on this cable: check that `ping` to its address goes through "
                                + port + ".";
                    case 96 ->
                        ". The GID's slot is empty, or protection domains have leaked: give " + port
                                + " an IPv4 address, and if it has one, reboot.";
                    default -> ".";
                };
    }

    static String cannotRegister(boolean thunderbolt, IOException failure) {
        boolean lockedTooMuch = !thunderbolt
                && failure instanceof NativeException call
                // Linux answers EPERM when the limit is 0.
                && (call.is("ENOMEM") || (call.is("EPERM") && Os.memlockLimit() == 0))
                && Os.memlockLimit() != Long.MAX_VALUE;
        return failure.getMessage()
                + (lockedTooMuch
                        ? ". The memlock limit is " + Sizes.format(Os.memlockLimit())
                                + "; raise it with `ulimit -l unlimited`, or LimitMEMLOCK=infinity under systemd."
                        : ".");
    }

    static String completionStatus(int status) {
        return "status " + status
                + (status > 0 && status < COMPLETION_STATUSES.size()
                        ? " (" + COMPLETION_STATUSES.get(status) + ")"
                        : "");
    }
}
