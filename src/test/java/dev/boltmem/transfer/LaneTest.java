package dev.boltmem.transfer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import dev.boltmem.transfer.protocol.Excerpt;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Transfers to one region run side by side, over a link whose batches the test settles in any order. */
@TestInstance(PER_CLASS)
class LaneTest {
    /** Too long to travel with its order. */
    private static final int BATCH = Excerpt.MAX_BYTES + 1;

    private final TestBroker a = TestBroker.start("a");
    private final TestBroker b = TestBroker.start("b", TestBroker.peersSetting(a));
    private final List<Batch> asked = new CopyOnWriteArrayList<>();

    private final class ManualLink implements Link {
        @Override
        public Transport transport() {
            return Transport.TCP;
        }

        @Override
        public boolean isUp() {
            return true;
        }

        @Override
        public int window() {
            return 3;
        }

        @Override
        public BatchLimit batchLimit(long transferBytes) {
            return new BatchLimit(BATCH, 100);
        }

        @Override
        public void fetch(Batch batch) {
            asked.add(batch);
        }

        @Override
        public View view() {
            return new View(Transport.TCP, "up", null, 1, null, null, null, null, null);
        }
    }

    @BeforeAll
    void replaceLink() {
        a.awaitLinkWith(b, "tcp");
        Peer source = b.inside().peers.get("a");
        source.replaceLink(source.links().get(0), new ManualLink());
        source.linksChanged();
    }

    @BeforeEach
    void makeRegions() {
        a.create("kv", 10 * BATCH);
        b.create("kv", 10 * BATCH);
    }

    @AfterEach
    void nothingIsLeftHeld() {
        asked.clear();
        a.emptyOut();
        b.emptyOut();
    }

    @AfterAll
    void stop() {
        a.close();
        b.close();
    }

    private String layer(int offset, int length, String fields) {
        return a.startTransfer("{'source': {'region': 'kv'}, 'destination': {'node': 'b', 'region': 'kv'},"
                + " 'segments': [[%d, %d, %d]], %s}".formatted(offset, offset, length, fields));
    }

    private static Problem lastingFailure() {
        return Problem.of(Code.REGION_FAILED, "The source has failed.");
    }

    private Batch batch(int number) {
        Eventually.holds(() -> assertThat(asked).hasSizeGreaterThan(number));
        return asked.get(number);
    }

    private String endOf(String id) {
        return a.awaitTransfer(id).get("state").asString();
    }

    private String stateAfterAMoment(String id) {
        return a.json("/transfers/" + id + "?waitMs=100").get("state").asString();
    }

    private int signal() {
        return b.json("/regions/kv").get("signal").asInt();
    }

    @Test
    void aLayerThatArrivesEarlyIsSignalledInItsTurn() {
        layer(0, BATCH, "'signal': 1");
        String second = layer(BATCH, BATCH, "'signal': 2, 'seal': true");
        batch(1).succeed();
        assertThat(stateAfterAMoment(second)).isEqualTo("running");
        assertThat(signal()).isZero();

        batch(0).succeed();
        assertThat(endOf(second)).isEqualTo("succeeded");
        assertThat(b.json("/regions/kv?sealed=true").get("signal").asInt()).isEqualTo(2);
    }

    @Test
    void aSmallTransferNeedsNoBatchAndStillWaitsForItsTurn() {
        a.put("/regions/kv/data", new byte[] {7}).expect(204);
        layer(0, BATCH, "'signal': 1");
        String small = layer(0, 1, "'signal': 2");
        assertThat(stateAfterAMoment(small)).isEqualTo("running");
        assertThat(b.read("kv")[0]).isZero();

        batch(0).succeed();
        assertThat(endOf(small)).isEqualTo("succeeded");
        assertThat(b.read("kv")[0]).isEqualTo((byte) 7);
        assertThat(signal()).isEqualTo(2);
        assertThat(asked).hasSize(1);
    }

    @Test
    void aSmallTransferBehindAFailureWritesNothing() {
        a.put("/regions/kv/data", new byte[] {7}).expect(204);
        layer(0, BATCH, "'timeoutMs': 60000");
        String small = layer(0, 1, "'timeoutMs': 60000");
        batch(0).fail(lastingFailure());
        assertThat(endOf(small)).isEqualTo("failed");
        assertThat(b.read("kv")[0]).isZero();
    }

    @Test
    void aLaterLayerTakesNoTurnFromAnEarlierOne() {
        layer(0, 5 * BATCH, "'signal': 1");
        String second = layer(5 * BATCH, BATCH, "'signal': 2");
        for (int number = 0; number < 6; number++) {
            assertThat(batch(number).sourceOffset(0)).isEqualTo((long) BATCH * number);
            batch(number).succeed();
        }
        assertThat(endOf(second)).isEqualTo("succeeded");
    }

    @Test
    void aTransferThatWritesAByteOfAnyOneAheadWaitsForIt() {
        layer(0, BATCH, "'signal': 1");
        layer(5 * BATCH, BATCH, "'signal': 2");
        String third = layer(BATCH - 1, BATCH, "'signal': 3");
        batch(1).succeed();
        assertThat(stateAfterAMoment(third)).isEqualTo("running");
        assertThat(asked).hasSize(2);

        batch(0).succeed();
        batch(2).succeed();
        assertThat(endOf(third)).isEqualTo("succeeded");
    }

    @Test
    void nothingIsWrittenBehindASeal() {
        String sealing = layer(0, BATCH, "'seal': true");
        String late = layer(BATCH, BATCH, "'timeoutMs': 60000");
        batch(0).succeed();
        assertThat(endOf(sealing)).isEqualTo("succeeded");
        assertThat(a.awaitTransfer(late).at("/error/code").asString()).isEqualTo("region_sealed");
        assertThat(asked).hasSize(1);
    }

    @Test
    void aFailureEndsThoseBehindItOnlyWhenNoneOfTheirBytesCanLand() {
        String first = layer(0, BATCH, "'signal': 1");
        String second = layer(BATCH, BATCH, "'signal': 2");
        String third = layer(2 * BATCH, BATCH, "'signal': 3");
        batch(2).succeed();
        batch(0).fail(lastingFailure());
        assertThat(batch(1).unwanted()).succeedsWithin(Eventually.PATIENCE);
        assertThat(stateAfterAMoment(second)).isEqualTo("running");

        batch(1).succeed();
        assertThat(List.of(endOf(first), endOf(second), endOf(third))).containsOnly("failed");
        assertThat(a.awaitTransfer(third).at("/error/detail").asString()).contains(first);
        assertThat(signal()).isZero();
    }

    @Test
    void aFailureSparesThoseAheadOfIt() {
        String first = layer(0, BATCH, "'signal': 1");
        String second = layer(BATCH, BATCH, "'signal': 2");
        batch(1).fail(lastingFailure());
        assertThat(stateAfterAMoment(first)).isEqualTo("running");

        batch(0).succeed();
        assertThat(List.of(endOf(first), endOf(second))).containsExactly("succeeded", "failed");
        assertThat(signal()).isOne();
        assertThat(b.json("/regions/kv").get("failure").asString()).contains(second);
    }

    @Test
    void aCancelDoesNotWaitForThoseAhead() {
        String first = layer(0, BATCH, "'timeoutMs': 600000");
        String second = layer(BATCH, BATCH, "'timeoutMs': 600000");
        batch(1).succeed();
        assertThat(a.delete("/transfers/" + second).json().get("state").asString())
                .isEqualTo("cancelled");

        batch(0).succeed();
        assertThat(endOf(first)).isEqualTo("succeeded");
    }
}
