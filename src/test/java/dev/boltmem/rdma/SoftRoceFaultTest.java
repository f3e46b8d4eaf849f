package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Real packet loss and a real link going down, on the guest's own veth pair. */
@Tag("rdma")
@Tag("guest")
class SoftRoceFaultTest {
    private final VerbsRig rig = VerbsRig.get();
    private final byte[] bytes = Bytes.random(8 << 20, 1);

    @BeforeEach
    void fill() {
        rig.hub.create("kv", bytes);
    }

    @AfterEach
    void heal() {
        Shell.run("sh", "-c", "tc qdisc replace dev veth0 root noqueue && ip link set veth1 up");
        rig.emptyOut();
    }

    private JsonNode pushChecked(TestBroker to, String transport) {
        JsonNode transfer =
                rig.hub.transfer(VerbsRig.push("kv", to, transport)).expect(200).json();
        Bytes.assertSame(to.read("kv-copy"), bytes);
        to.delete("/regions/kv-copy").expect(204);
        return transfer;
    }

    private static void losePackets(String share) {
        Shell.run("tc", "qdisc", "replace", "dev", "veth0", "root", "netem", "limit", "10000", "loss", share);
    }

    @Test
    void packetLossOnUcFallsBackWithTheRightBytesAndTheLinkReturns() {
        losePackets("2%");
        JsonNode transfer = pushChecked(rig.uc, "auto");
        assertThat(transfer.get("transport").asString()).isEqualTo("tcp");
        assertThat(transfer.get("fallbackReason").asString()).contains("The RDMA link on rxe1 failed");

        losePackets("0%");
        rig.awaitLinks();
        pushChecked(rig.uc, "rdma");
    }

    @Test
    void packetLossOnRcStillGivesTheRightBytes() {
        losePackets("0.5%");
        pushChecked(rig.rc, "auto");
        assertThat(Shell.run("tc", "-s", "qdisc", "show", "dev", "veth0")).containsPattern("dropped [1-9]");
    }

    @Test
    void aLinkThatGoesDownMidTransferFallsBackAndReturnsWithTheSameKeys() {
        JsonNode keys = rig.hub.json("/regions/kv").get("registrations");
        Shell.run("tc", "qdisc", "replace", "dev", "veth0", "root", "netem", "limit", "10000", "rate", "4mbit");
        String id = rig.hub.startTransfer(VerbsRig.push("kv", rig.uc, "auto"));
        Shell.run("ip", "link", "set", "veth1", "down");

        JsonNode transfer = rig.hub.awaitTransfer(id);
        assertThat(transfer.get("state").asString()).isEqualTo("succeeded");
        assertThat(transfer.get("fallbackReason").asString()).contains("rxe1");
        Bytes.assertSame(rig.uc.read("kv-copy"), bytes);
        rig.hub.awaitLinks("rc", "rdma", 0);
        assertThat(rig.hub.transfer(VerbsRig.push("kv", rig.rc, "rdma")).problem(502, "link_failed"))
                .contains("down");

        Shell.run("sh", "-c", "tc qdisc replace dev veth0 root noqueue && ip link set veth1 up");
        rig.awaitLinks();
        pushChecked(rig.uc, "rdma");
        pushChecked(rig.rc, "rdma");
        assertThat(rig.hub.json("/regions/kv").get("registrations")).isEqualTo(keys);
    }
}
