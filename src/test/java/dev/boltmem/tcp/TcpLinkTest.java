package dev.boltmem.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.link.Link;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.transfer.LinkConformance;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class TcpLinkTest extends LinkConformance {
    private final TestBroker far = TestBroker.start("far");
    private final TestBroker near = TestBroker.start("near", TestBroker.peersSetting(far));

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
        return "tcp";
    }

    @BeforeAll
    void awaitLink() {
        near.awaitLinkWith(far, "tcp");
    }

    @AfterAll
    void stop() {
        near.close();
        far.close();
    }

    @Test
    void autoSaysWhyItUsedTcpAndRdmaFailsInstead() {
        near.create("source", 9);
        Reply refused = near.transfer(push(", 'create': true", "").replace("'tcp'", "'rdma'"));
        assertThat(refused.problem(502, "link_failed")).contains("switched off");
        assertThat(refused.json().at("/transfer/state").asString()).isEqualTo("failed");
        far.get("/regions/destination").expect(404);

        JsonNode transfer = near.transfer(push(", 'create': true", "").replace("'tcp'", "'auto'"))
                .expect(200)
                .json();
        assertThat(transfer.get("transport").asString()).isEqualTo("tcp");
        assertThat(transfer.get("fallbackReason").asString())
                .startsWith("On far and near: RDMA is switched off")
                .containsOnlyOnce("switched off");
    }

    @Test
    void aTransferIsSharedAmongTheStreamsInBatchesOf1To8MiB() {
        Link link = near.inside().peers.get("far").links().get(0);
        Eventually.holds(() -> assertThat(link.view().streams()).isEqualTo(4));

        assertThat(LongStream.of(1, MIB, 8L * MIB, 9L * MIB, 1L << 40)
                        .map(bytes -> link.batchLimit(bytes).bytes() / MIB))
                .containsExactly(1L, 1L, 2L, 3L, 8L);
    }

    @Test
    void aThirdNodeCanMoveBytesBetweenTwoOthers() {
        byte[] bytes = Bytes.random(MIB, 1);
        near.create("source", bytes);
        try (TestBroker third = TestBroker.start("third", TestBroker.peersSetting(near, far))) {
            third.awaitLinkWith(far, "tcp");
            third.transfer(push(", 'create': true", "")).expect(200);
            assertThat(third.json("/node").get("slabs").asInt()).isZero();
        }
        Bytes.assertSame(far.read("destination"), bytes);
    }
}
