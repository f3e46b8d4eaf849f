package dev.boltmem.doctor.check;

import static dev.boltmem.doctor.Machine.expect;
import static dev.boltmem.doctor.report.Finding.Status.BLOCKING;
import static dev.boltmem.doctor.report.Finding.Status.INFO;
import static dev.boltmem.doctor.report.Finding.Status.NOT_MEASURED;
import static dev.boltmem.doctor.report.Finding.Status.OK;
import static dev.boltmem.doctor.report.Finding.Status.WARNING;

import dev.boltmem.client.JsonObject;
import dev.boltmem.doctor.MacSamples;
import dev.boltmem.doctor.Machine;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SetupChecksTest {
    private Machine mac;
    private MacSetup setup;

    @BeforeEach
    void buildMac(@TempDir Path folder) throws IOException {
        mac = new Machine(folder);
        setup = new MacSetup(mac.tools());
    }

    @ParameterizedTest
    @CsvSource({
        "15.7.2, BLOCKING",
        "26, BLOCKING",
        "26.1, BLOCKING",
        "26.2, OK",
        "26.10.1, OK",
        "27.0, OK",
        "Tahoe, NOT_MEASURED"
    })
    void rdmaNeedsMacOs26Point2(String version, Finding.Status status) throws IOException {
        mac.tool("sw_vers", "-productVersion", version + "\n");
        expect(setup.version(), status, version);
    }

    @ParameterizedTest
    @CsvSource({"enabled, OK, enabled", "disabled, BLOCKING, rdma_ctl enable", "not enabled, NOT_MEASURED, understand"})
    void readsTheRdmaSwitch(String output, Finding.Status status, String words) throws IOException {
        mac.tool("rdma_ctl", "status", output + "\n");
        expect(setup.rdmaSwitch(), status, words);
    }

    @Test
    void aToolThatIsMissingFailsOrHangsIsSaidToBe() throws IOException {
        expect(setup.rdmaSwitch(), NOT_MEASURED, "rdma_ctl is not on PATH");
        mac.script("rdma_ctl", "echo 'no such service' >&2; exit 3");
        expect(setup.rdmaSwitch(), NOT_MEASURED, "status 3", "no such service");
        mac.script("rdma_ctl", "exec /bin/sleep 600");
        Tools impatient = new Tools(mac.environment().get("PATH"), Duration.ofSeconds(1));
        expect(new MacSetup(impatient).rdmaSwitch(), NOT_MEASURED, "no answer in 1 s");
    }

    @Test
    void warnsOfTheBridgeUntilItIsDeleted() throws IOException {
        mac.tool("ifconfig", "-a", MacSamples.INTERFACES + MacSamples.BRIDGES);
        expect(setup.thunderboltBridge(), WARNING, "joins en2, en3:", "flood", "delete it");
        mac.tool("ifconfig", "-a", MacSamples.BRIDGES.replaceFirst("8863<UP,", "8822<"));
        expect(setup.thunderboltBridge(), WARNING, "it is down", "delete it");
    }

    @Test
    void aBridgeThatIsEmptyOrGoneIsFine() throws IOException {
        mac.tool("ifconfig", "-a", MacSamples.BRIDGES.replaceAll("\tmember: en.*\n", ""));
        expect(setup.thunderboltBridge(), OK, "no members");
        mac.tool("ifconfig", "-a", MacSamples.INTERFACES);
        expect(setup.thunderboltBridge(), OK, "no bridge0");
    }

    @ParameterizedTest
    @CsvSource({
        "0, 0, OK, never",
        "1, 1, OK, disabled",
        "0, 15, WARNING, after 15 min",
        "0, 1, WARNING, pmset -a sleep 0"
    })
    void readsIdleSleep(int disabled, int minutes, Finding.Status status, String words) throws IOException {
        mac.tool("pmset", "-g", MacSamples.powerSettings(disabled, minutes));
        expect(setup.idleSleep(), status, words);
    }

    @Test
    void localNetworkPrivacyIsJudgedByHowTheBrokerStartsAndWhatItMeets() throws IOException {
        mac.write("home/Library/LaunchAgents/other.plist", "<string>another program</string>");
        mac.write("Library/LaunchDaemons/root.plist", "<string>boltmem.jar</string>");
        expect(privacy("Connection refused"), NOT_MEASURED, "macOS does not tell");
        mac.write("Library/LaunchDaemons/user.plist", "<key>UserName</key> <string>boltmem.jar</string>");
        expect(privacy("Connection refused"), INFO, "user.plist");
        mac.write("home/Library/LaunchAgents/mine.plist", "<string>boltmem.jar</string>");
        expect(privacy("Connection refused"), WARNING, "mine.plist", "LaunchDaemon");
        expect(privacy("connect: No route to host (errno 65)"), BLOCKING, "AllowedEthernetLocalNetworkAddresses");
    }

    private Finding privacy(String reasonPeerIsDown) {
        RunningBroker broker = new RunningBroker(
                new Finding.Topic("setup.broker", "broker").ok("running"),
                true,
                List.of(),
                List.of(JsonObject.EMPTY.with("reason", reasonPeerIsDown)));
        return LocalNetworkPrivacy.check(mac.folder().resolve("home"), mac.folder(), broker);
    }

    @Test
    void wiredMemoryIsShownBesideItsLimit() {
        expect(HostSetup.wired(48L << 30, 40L << 30), INFO, "8 GiB of at most 48 GiB");
        expect(HostSetup.wired(Long.MAX_VALUE, Long.MAX_VALUE), NOT_MEASURED);
    }

    @Test
    void lowLimitsComeWithTheirCommands() {
        expect(HostSetup.memlock(8 << 20, true), WARNING, "8 MiB", "ulimit -l unlimited");
        expect(HostSetup.memlock(8 << 20, false), INFO, "8 MiB");
        expect(HostSetup.memlock(Long.MAX_VALUE, true), OK);
        expect(HostSetup.openFiles(256), WARNING, "256", "ulimit -n");
        expect(HostSetup.openFiles(1024), WARNING, "1024", "up to three");
        expect(HostSetup.openFiles(4096), OK);
    }
}
