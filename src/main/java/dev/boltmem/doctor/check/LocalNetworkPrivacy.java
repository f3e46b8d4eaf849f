package dev.boltmem.doctor.check;

import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Topic;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Looks for signs that macOS keeps the broker from its peers. A connection of doctor's own would show nothing: the
 * permission depends on who started a process, and whatever Terminal starts is exempt.
 */
public final class LocalNetworkPrivacy {
    private static final Topic TOPIC = new Topic("setup.localNetwork", "Local Network privacy");
    private static final String FIX = "run the broker from Terminal or as a root LaunchDaemon; or exempt your peers'"
            + " subnets and restart, as in: sudo defaults write com.apple.network.local-network"
            + " AllowedEthernetLocalNetworkAddresses -array 10.77.0.0/16 192.168.1.0/24";

    private LocalNetworkPrivacy() {}

    public static Finding check(Path home, Path systemRoot, RunningBroker broker) {
        if (broker.hasNoRouteToAPeer()) {
            return TOPIC.blocking(
                    "the broker gets \"No route to host\" from a peer, which is how a denial shows",
                    "if that peer answers ping, " + FIX);
        }
        if (broker.hasAPeerUp()) {
            return TOPIC.ok("the broker has a peer, and has met no denial; one shows only on the Mac that dials");
        }
        Optional<Path> agent = jobIn(home.resolve("Library/LaunchAgents"), "")
                .or(() -> jobIn(systemRoot.resolve("Library/LaunchAgents"), ""));
        if (agent.isPresent()) {
            return TOPIC.warning(agent.get() + " is a LaunchAgent, which macOS keeps from the local network", FIX);
        }
        return jobIn(systemRoot.resolve("Library/LaunchDaemons"), "UserName")
                .map(daemon -> TOPIC.as(
                        Finding.Status.INFO,
                        daemon + " has a UserName, and macOS is reported to deny such a daemon",
                        "if peers are unreachable, " + FIX))
                .orElse(TOPIC.notMeasured(
                        "macOS does not tell; no LaunchAgent names boltmem, and no broker here reports a denial"));
    }

    /** The words are found in binary property lists too. */
    private static Optional<Path> jobIn(Path folder, String withKey) {
        try (DirectoryStream<Path> jobs = Files.newDirectoryStream(folder, "*.plist")) {
            for (Path job : jobs) {
                String text = Files.isReadable(job) ? Files.readString(job, StandardCharsets.ISO_8859_1) : "";
                if (text.contains("boltmem") && text.contains(withKey)) {
                    return Optional.of(job);
                }
            }
        } catch (IOException noSuchFolder) {
            // Then it has no jobs.
        }
        return Optional.empty();
    }
}
