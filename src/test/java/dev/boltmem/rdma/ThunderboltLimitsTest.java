package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Eventually;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A Mac has few MRs, little memory to wire and short queues. Bytes arrive all the same. */
@Tag("long")
class ThunderboltLimitsTest extends TwoMacs {
    private String whyNoKeys() {
        return a.json("/regions/kv").at("/unavailable/verbs").asString();
    }

    private double received(String path) {
        return b.metric("boltmem_rdma_bytes_total", "path='" + path + "'");
    }

    @Test
    void slabsWithoutAnMrStillServeAndGoThroughStaging() {
        macA.fault("mrs_used_up after=1");
        macB.fault("mrs_used_up after=1");
        startLinked();

        assertThat(whyNoKeys()).contains("ibv_reg_mr", "staging");
        a.post("/regions", "{'size': 1, 'require': ['verbs']}").problem(422, "requirement_not_met");
        pushChecked("rdma");
        assertThat(received("staged")).isEqualTo(bytes.length);
        assertThat(a.metric("boltmem_registrations_total", "kind='verbs'", "outcome='failed'"))
                .as("one for the large region's slab, and one for the small region's")
                .isEqualTo(2);
    }

    @Test
    void aSlabOnWhichAPostIsRefusedIsStagedAndTheLinkStaysUp() {
        macA.fault("late_mr");
        macB.fault("late_mr");
        startLinked();
        assertThat(a.json("/regions/kv").get("registrations").has("verbs")).isTrue();

        pushChecked("rdma");
        assertThat(received("staged")).isEqualTo(bytes.length);
        assertThat(whyNoKeys()).contains("after the link came up", "ibv_post_send", "staging");
        assertThat(macA.events("open")).hasSize(1);
        assertThat(macB.events("open")).hasSize(1);
    }

    @Test
    void sixtyEightMrsAreLeftToOtherPrograms() {
        startLinked("boltmem.rdma.extent-size=128KiB");
        assertThat(a.metric("boltmem_verbs_mrs")).isEqualTo(32);
        assertThat(whyNoKeys()).contains("all of its 32 MRs", "max-mrs");

        pushChecked("rdma");
        assertThat(received("direct")).isEqualTo(31 * 131_072);
    }

    @Test
    void theHundredthMrIsTheLast() {
        start("boltmem.rdma.extent-size=128KiB", "boltmem.rdma.max-mrs=500");
        a.create("kv", bytes);
        assertThat(whyNoKeys()).contains("all of its 100 MRs");
    }

    @Test
    void wiredMemoryIsBoundedAndAReleasedSlabPassesItsShareOn() {
        start("boltmem.rdma.max-wired=60MiB");
        a.awaitLinkWith(b, "rdma");
        a.create("first", 32 * MIB);
        a.create("kv", bytes);
        assertThat(whyNoKeys()).contains("48 MiB registered", "boltmem.rdma.max-wired");
        pushChecked("rdma");

        a.delete("/regions/first").expect(204);
        a.post("/slabs/trim", "").expect(200);
        assertThat(macA.events("dereg_mr")).hasSize(1);
        Eventually.holds(
                () -> assertThat(a.json("/regions/kv").get("registrations").has("verbs"))
                        .isTrue());
    }

    @Test
    void aQueueIsNoLongerThanItsCompletionQueueAllowsNorThanTheDeviceTakes() throws IOException {
        macA = fabric.mac("a", "port rdma_en2 cable=x ip=10.77.1.1 max_cqe=1023 usable_depth=70");
        macB = fabric.mac("b", "port rdma_en2 cable=x ip=10.77.1.2 usable_depth=255");
        startLinked();

        pushChecked("rdma");
        assertThat(a.links("b", "rdma").get(0).get("messageBytes").asInt()).isEqualTo(131_072);
        assertThat(macA.events("create_qp")).singleElement().asString().contains("send_depth=384");
    }
}
