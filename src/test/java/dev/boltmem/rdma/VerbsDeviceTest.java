package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TempFolders;
import dev.boltmem.testing.TestBroker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Checks the brokers against what the kernel says of its own devices. */
@Tag("rdma")
class VerbsDeviceTest {
    private static final int SIZE = 64 << 20;

    private final VerbsRig rig = VerbsRig.get();

    @AfterEach
    void emptyOut() {
        rig.emptyOut();
    }

    private static long packetsReceived(String device) {
        Path port = Path.of("/sys/class/infiniband", device, "ports/1");
        Path softRoce = port.resolve("hw_counters/rcvd_pkts");
        return Long.parseLong(
                TempFolders.read(Files.exists(softRoce) ? softRoce : port.resolve("counters/port_rcv_packets"))
                        .strip());
    }

    /** The kernel shows keys to root only, which a guest always is. */
    @Test
    @Tag("guest")
    void aRegionsKeysAreTheKernelsOwn() {
        for (TestBroker broker : List.of(rig.hub, rig.uc)) {
            broker.post("/slabs/trim", "").expect(200);
            JsonNode verbs = broker.create("kv", SIZE).at("/registrations/verbs/0");
            JsonNode extent = verbs.at("/extents/0");
            long linkPid = broker.json("/devices").at("/verbs/0/pid").asLong();
            assertThat(extent.get("length").asInt()).isEqualTo(SIZE);

            String known = Shell.run(
                    "rdma", "resource", "show", "mr", "dev", verbs.get("device").asString());
            Matcher mr = Pattern.compile(" lkey 0x%x .*mrlen (\\d+) .*pid (\\d+) "
                            .formatted(extent.get("lkey").asLong()))
                    .matcher(known);
            assertThat(mr.find()).as(known).isTrue();
            assertThat(Long.parseLong(mr.group(1))).isEqualTo(SIZE);
            // The kernel names the thread that registered it.
            assertThat(Path.of("/proc/" + linkPid + "/task/" + mr.group(2))).exists();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"uc", "rc"})
    void aRegionGoesThereAndBackThroughTheDevices(String queuePair) {
        TestBroker spoke = rig.spoke(queuePair);
        byte[] bytes = Bytes.random(SIZE, 1);
        rig.hub.create("kv", bytes);
        assertThat(rig.hub.links(spoke.node(), "rdma").get(0).get("queuePair").asString())
                .isEqualTo(queuePair);

        assertMovesByPackets(rig.hub, "kv", spoke, rig.spokeDevice);
        Bytes.assertSame(spoke.read("kv-copy"), bytes);
        assertMovesByPackets(spoke, "kv-copy", rig.hub, rig.hubDevice);
        Bytes.assertSame(rig.hub.read("kv-copy-copy"), bytes);
    }

    private static void assertMovesByPackets(TestBroker from, String region, TestBroker to, String device) {
        long packets = SIZE / to.json("/devices").at("/verbs/0/mtu").asLong();
        long before = packetsReceived(device);
        double copiedBefore = to.metric("boltmem_rdma_bytes_total", "path='staged'");

        JsonNode transfer =
                from.transfer(VerbsRig.push(region, to, "rdma")).expect(200).json();
        assertThat(transfer.get("transport").asString()).isEqualTo("rdma");
        // RC may send a few again.
        assertThat(packetsReceived(device) - before).isBetween(packets, packets + packets / 10);
        assertThat(to.metric("boltmem_rdma_bytes_total", "path='staged'")).isEqualTo(copiedBefore);
    }

    @Test
    @Tag("guest")
    void aWorkersOwnQueuePairUsesAnRkeyAndItsErrorsLeaveLinksAlone() {
        int logLength = rig.hub.log().length();
        assertThat(Shell.run("/usr/bin/python3", "tests/helpers/rkey_worker.py", rig.hub.url(), rig.spokeDevice))
                .contains("a delete revokes the key");

        byte[] bytes = Bytes.random(100_000, 1);
        rig.hub.create("kv", bytes);
        rig.hub.transfer(VerbsRig.push("kv", rig.rc, "rdma")).expect(200);
        Bytes.assertSame(rig.rc.read("kv-copy"), bytes);
        assertThat(rig.hub.log().substring(logLength)).doesNotContain("is down", "restarting");
    }
}
