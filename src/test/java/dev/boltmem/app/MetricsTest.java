package dev.boltmem.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MetricsTest {
    private static final int MIB = 1 << 20;

    @Test
    void metricsFollowWhatHappensAndNameNoIds() {
        try (TestBroker a = TestBroker.start("a")) {
            try (TestBroker b = TestBroker.start("b", TestBroker.peersSetting(a))) {
                a.awaitLinkWith(b, "tcp");
                a.create("kept", 3 * MIB);
                a.create("held", MIB);
                try (Hold hold = a.inside().regions.open("held", Holder.transfer("test"))) {
                    a.delete("/regions/held").expect(204);
                    assertThat(Stream.of("live", "draining", "free", "unmapped")
                                    .map(state -> a.metric("boltmem_memory_bytes", "state='" + state + "'") / MIB))
                            .containsExactly(3.0, 1.0, 5.0, 247.0);
                }
                assertThat(a.metric("boltmem_memory_largest_free_bytes")).isEqualTo(247.0 * MIB);
                assertThat(a.metric("boltmem_regions")).isOne();
                assertThat(a.metric("boltmem_registrations_total", "kind='verbs'", "outcome='unavailable'"))
                        .isOne();
                assertThat(a.metric("boltmem_registration_duration_seconds_count", "kind='metal'"))
                        .isOne();

                String push = "{'source': {'region': 'kept'}, 'destination': {'node': 'b', 'create': true}";
                a.transfer(push + "}").expect(200);
                a.transfer(push + ", 'transport': 'rdma'}").expect(502);
                String[] overTcp = {"transport='tcp'", "outcome='succeeded'"};
                assertThat(a.metric("boltmem_transfers_total", overTcp)).isOne();
                assertThat(a.metric("boltmem_transfer_bytes_total", overTcp)).isEqualTo(3.0 * MIB);
                assertThat(a.metric("boltmem_transfer_duration_seconds_bucket", "le='+Inf'", overTcp[0]))
                        .isOne();
                assertThat(a.metric("boltmem_transfers_total", "transport='rdma'", "outcome='failed'"))
                        .isOne();
                assertThat(a.metric("boltmem_transfer_fallbacks_total", "reason='no_link'"))
                        .isOne();
                assertThat(a.metric("boltmem_link_restarts_total") + a.metric("boltmem_verbs_mrs"))
                        .isZero();
                Eventually.holds(() -> assertThat(a.metric("boltmem_link_up", "peer='b'", "transport='tcp'"))
                        .isOne());

                assertThat(a.get("/actuator/prometheus").text())
                        .doesNotContain(a.json("/node").get("epoch").asString(), "kept");
            }
            Eventually.holds(
                    () -> assertThat(a.metric("boltmem_link_up", "peer='b'")).isZero());
        }
    }
}
