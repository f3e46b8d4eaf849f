package dev.boltmem.cli.setup;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.terminal.Streams;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Set this machine up as the first of a new cluster, and print the code with which others join.")
public final class InitCommand extends SetupCommand {
    private static final int MAX_ADDRESSES = 8;

    @Option(names = "--show", description = "Print the join code of this machine's cluster, and change nothing.")
    boolean show;

    public InitCommand(Streams streams) {
        super(streams);
    }

    @Override
    void run() throws IOException {
        if (show && (replace || newSecret)) {
            throw CommandFailure.usage("--show changes nothing, so give it alone.");
        }
        List<String> addresses = addresses();
        if (!show) {
            checkMayWrite();
            byte[] secret = new byte[32];
            new SecureRandom().nextBytes(secret);
            configure(HexFormat.of().formatHex(secret), List.of());
        }
        streams.say("On each other machine, run `boltmem join%s` and paste this code. Keep it as you would a password."
                .formatted(newSecret ? " --new-secret" : ""));
        streams.say("");
        streams.say(new JoinCode(currentSecret(), addresses).text());
    }

    private static List<String> addresses() throws IOException {
        List<String> found = new ArrayList<>();
        for (NetworkInterface each : NetworkInterface.networkInterfaces().toList()) {
            if (each.isUp() && !each.isLoopback()) {
                each.inetAddresses()
                        .filter(Inet4Address.class::isInstance)
                        .map(InetAddress::getHostAddress)
                        .forEach(found::add);
            }
        }
        return found.stream().limit(MAX_ADDRESSES).toList();
    }
}
