package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Fabric;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.SimulatedMac;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.transfer.LinkConformance;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The simulator with no faults. Extents are small, and of two sizes, so that transfers cross many of their edges. */
class ThunderboltLinkTest extends LinkConformance {
    private final Fabric fabric = new Fabric();
    private final SimulatedMac farMac = fabric.mac("far", "port rdma_en3 cable=x ip=10.77.1.2 lid=2 gid_index=2");
    private final TestBroker far = farMac.start("boltmem.rdma.extent-size=4MiB");
    private final TestBroker near = fabric.mac("near", "port rdma_en2 cable=x ip=10.77.1.1 depth=200")
            .start("boltmem.rdma.extent-size=8MiB", TestBroker.peersSetting(far));

    ThunderboltLinkTest() throws IOException {}

    @Override
    protected TestBroker near() {
        return near;
    }

    @Override
    protected TestBroker far() {
        return far;
    }

    @Override
    protected String transport() {
        return "rdma";
    }

    @BeforeAll
    void awaitLink() {
        near.awaitLinkWith(far, "rdma");
    }

    @AfterAll
    void stop() {
        double restarts = near.metric("boltmem_link_restarts_total") + far.metric("boltmem_link_restarts_total");
        fabric.close();
        assertThat(restarts).isZero();
    }

    @Test
    void aRegionShowsTheDevicesOwnKeysForEachExtentThatItTouches() {
        far.post("/slabs/trim", "").expect(200);
        far.create("first", 3 * MIB);
        JsonNode region = far.post("/regions", "{'size': 2097153, 'require': ['verbs']}")
                .expect(201)
                .json();
        JsonNode verbs = region.at("/registrations/verbs/0");

        assertThat(verbs.get("device").asString()).isEqualTo("rdma_en3");
        assertThat(verbs.get("generation").asInt()).isOne();
        assertThat(verbs.get("remoteAccess").asBoolean()).isFalse();
        assertThat(verbs.findValuesAsString("offset")).containsExactly("0", "1048576");
        assertThat(verbs.findValuesAsString("length")).containsExactly("1048576", "1048577");
        assertThat(verbs.findValuesAsString("rkey")).containsOnly("0");
        JsonNode second = verbs.at("/extents/1");
        assertThat(farMac.events("reg_mr"))
                .anyMatch(event -> event.contains(" lkey=" + second.get("lkey") + " ")
                        && event.contains(" address=" + second.get("address").asString() + " "));
        assertThat(far.json("/devices").at("/verbs/0/gidIndex").asInt()).isEqualTo(2);
        assertThat(far.metric("boltmem_verbs_mrs"))
                .isEqualTo(farMac.events("reg_mr").size()
                        - farMac.events("dereg_mr").size());
    }

    @Test
    void onlyATailIsCopied() {
        Supplier<List<Double>> copied = () -> List.of(
                near.metric("boltmem_rdma_bytes_total", "direction='sent'", "path='staged'"),
                far.metric("boltmem_rdma_bytes_total", "direction='received'", "path='staged'"));
        List<Double> before = copied.get();
        near.create("source", Bytes.random(30 * MIB + 5, 1));

        near.transfer(push(", 'create': true", "")).expect(200);
        Eventually.holds(() -> assertThat(copied.get()).containsExactly(before.get(0) + 5, before.get(1) + 5));
    }

    /** Each node's transfers to a region run in order, but beside the other node's. */
    @Test
    void aBatchIsCheckedBeforeAnotherTransferOverwritesIt() {
        List<TestBroker> acceptors = List.of(near, far);
        far.create("destination", 16 * MIB);
        for (int i = 0; i < 2; i++) {
            near.create("source" + i, Bytes.random(16 * MIB, i));
        }
        List<String> started = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            started.add(acceptors
                    .get(i % 2)
                    .startTransfer("{'source': {'node': 'near', 'region': 'source" + i % 2
                            + "'}, 'destination': {'node': 'far', 'region': 'destination'}, 'transport': 'rdma'}"));
        }

        for (int i = 0; i < started.size(); i++) {
            JsonNode transfer = acceptors.get(i % 2).awaitTransfer(started.get(i));
            assertThat(transfer.get("state").asString()).as(transfer.toString()).isEqualTo("succeeded");
        }
    }

    @Test
    void oneSidedAccessIsRefusedWithTheAlternative() {
        for (Reply refused : List.of(
                near.post("/regions", "{'size': 1, 'remoteAccess': true}"),
                near.post("/connections", "{'gid': '10.77.1.2', 'qpNumber': 1, 'psn': 0}"))) {
            assertThat(refused.problem(422, "requirement_not_met"))
                    .contains("Thunderbolt", "SEND and RECV only", "/transfers");
        }
    }
}
