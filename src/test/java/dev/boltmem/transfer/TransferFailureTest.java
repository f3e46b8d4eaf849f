package dev.boltmem.transfer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.common.Limits;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** The contract's ordering and failure rules, over a TCP path that the test can stall, damage and cut. */
@TestInstance(PER_CLASS)
class TransferFailureTest {
    private static final int MIB = 1 << 20;

    private final byte[] bytes = Bytes.random(24 * MIB, 1);
    private final TestBroker b = TestBroker.start("b");
    private final FaultyProxy path = new FaultyProxy(b.peerPort());
    private final TestBroker a = TestBroker.start("a", path.peersSetting());

    TransferFailureTest() throws IOException {}

    @BeforeEach
    void fill() {
        a.awaitLinkWith(b, "tcp");
        Eventually.holds(() ->
                assertThat(b.links("a", "tcp").get(0).get("streams").asInt()).isEqualTo(4));
        a.create("kv", bytes);
    }

    @AfterEach
    void nothingIsLeftHeld() {
        path.heal();
        a.emptyOut();
        b.emptyOut();
    }

    @AfterAll
    void stop() throws IOException {
        a.close();
        path.close();
        b.close();
    }

    private static String push(String destinationFields, String fields) {
        return "{'source': {'region': 'kv'}, 'destination': {'node': 'b', 'region': 'kv'" + destinationFields + "}"
                + fields + "}";
    }

    private String startStalled(String destinationFields, String fields) {
        path.stallAfter(MIB);
        Reply running = a.post("/transfers", push(destinationFields, fields)).expect(202);
        assertThat(running.json().get("state").asString()).isEqualTo("running");
        path.awaitStall();
        return running.json().get("id").asString();
    }

    private String errorOf(String id) {
        return a.awaitTransfer(id).at("/error/code").asString();
    }

    private CompletableFuture<Reply> consumer() {
        CompletableFuture<Reply> wait = b.getLater("/regions/kv?signal=9&waitMs=3600000");
        Eventually.holds(
                () -> assertThat(b.json("/node").get("waiters").asInt()).isOne());
        return wait;
    }

    @Test
    void connectionsStayOpenFromOneTransferToTheNext() {
        a.transfer(push(", 'create': true", "")).expect(200);
        int connections = path.connectionsMade();
        a.transfer(push("", "")).expect(200);
        assertThat(path.connectionsMade()).isEqualTo(connections);
    }

    @Test
    void aDamagedBatchIsFetchedAgain() {
        path.damage(1);
        a.transfer(push(", 'create': true", "")).expect(200);
        Bytes.assertSame(b.read("kv"), bytes);
    }

    @Test
    void aDamagedRequestDoesNotBringOtherBytes() {
        b.create("kv", 20_000);
        path.damageOnce(ByteBuffer.allocate(8).putLong(123_456).array());
        a.transfer(push("", ", 'segments': [[123456, 0, 20000]]")).expect(200);
        assertThat(path.hasDamaged()).isTrue();
        Bytes.assertSame(b.read("kv"), Arrays.copyOfRange(bytes, 123_456, 143_456));
    }

    @Test
    void aDamagedOrderEndsTheSessionAndWritesNothing() {
        b.create("kv", 1000);
        List<List<Integer>> segments =
                IntStream.range(0, 1000).mapToObj(at -> List.of(2 * at, at, 1)).toList();
        path.damageLongMessage();
        a.transfer(push("", ", 'segments': " + segments)).problem(502, "peer_unavailable");
        Bytes.assertSame(b.read("kv"), new byte[1000]);
    }

    @Test
    void upTo16KiBTravelWithThePushOrPullAndNeedNoStream() {
        b.create("kv", 16_384);
        path.damage(Integer.MAX_VALUE);
        String swapped = ", 'segments': [[100, 8192, 8192], [8292, 0, 8192]]";
        Reply pushed = a.post("/transfers", push("", swapped)).expect(200);
        assertThat(pushed.json().get("transport").asString()).isEqualTo("tcp");
        assertThat(pushed.json().get("bytesDone").asInt()).isEqualTo(16_384);
        byte[] expected = ByteBuffer.allocate(16_384)
                .put(bytes, 8292, 8192)
                .put(bytes, 100, 8192)
                .array();
        Bytes.assertSame(b.read("kv"), expected);

        a.transfer("{'source': {'node': 'b', 'region': 'kv'}, 'destination': {'region': 'back', 'create': true},"
                        + " 'seal': true}")
                .expect(200);
        Bytes.assertSame(a.read("back"), expected);

        a.transfer(push("", swapped.replace("8292", "8293"))).problem(502, "checksum_mismatch");
    }

    @Test
    void bytesThatTravelWithADamagedPushAreNotWritten() {
        b.create("kv", 8192);
        path.damageLongMessage();
        a.transfer(push("", ", 'segments': [[0, 0, 8192]]")).problem(502, "peer_unavailable");
        Bytes.assertSame(b.read("kv"), new byte[8192]);
    }

    @Test
    void halfOpenStreamsAreReplaced() {
        path.leaveDataStreamsHalfOpen();
        // The receiver gives up each stream that it tries, and only the sender's node can dial others.
        a.transfer(push(", 'create': true", ", 'timeoutMs': 100"));
        a.transfer(push(", 'create': true", ", 'timeoutMs': 100"));
        a.transfer(push(", 'create': true", ", 'timeoutMs': 20000")).expect(200);
        Bytes.assertSame(b.read("kv"), bytes);
    }

    @Test
    void aPathThatKeepsDamagingFailsTheTransferAndItsRegionIsRemoved() {
        path.damage(Integer.MAX_VALUE);
        Reply failed = a.transfer(push(", 'create': true", ""));
        failed.problem(502, "checksum_mismatch");
        assertThat(a.json("/transfers/" + failed.json().at("/transfer/id").asString())
                        .get("state")
                        .asString())
                .isEqualTo("failed");
        b.get("/regions/kv").expect(404);
    }

    @Test
    void cutStreamsAreReplacedAndTheTransferGoesOn() {
        String id = startStalled(", 'create': true", "");
        path.cutDataStreams();
        path.heal();
        assertThat(a.awaitTransfer(id).get("state").asString()).isEqualTo("succeeded");
        Bytes.assertSame(b.read("kv"), bytes);
    }

    @Test
    void aStalledTransferTimesOutAndWithoutASignalLeavesItsRegionUsable() {
        b.create("kv", bytes.length);
        assertThat(errorOf(startStalled("", ", 'timeoutMs': 500"))).isEqualTo("transfer_timeout");

        path.heal();
        a.transfer(push("", "")).expect(200);
        Bytes.assertSame(b.read("kv"), bytes);
    }

    @Test
    void aPullFromASilentPeerKeepsItsTimeoutAndGivesALateLeaseBack() {
        path.freeze();
        b.transfer("{'source': {'node': 'a', 'region': 'kv'}, 'destination': {'create': true}, 'timeoutMs': 100}")
                .problem(502, "transfer_timeout");

        path.heal();
        // Its answer comes behind the lease.
        b.get("/regions/kv?node=a").expect(200);
        Eventually.holds(() -> assertThat(a.json("/holds").get("holds")).isEmpty());
        b.get("/regions/kv").expect(404);
    }

    @Test
    void aLaterSignalWaitsForEarlierBytes() {
        String first = startStalled(", 'create': true", "");
        String second = a.startTransfer(push("", ", 'segments': [[0, 0, 1]], 'signal': 2, 'seal': true"));
        String third = a.startTransfer(push("", ", 'segments': [[1, 0, 1]], 'signal': 3"));
        b.get("/regions/kv?signal=1&waitMs=200").problem(409, "condition_not_met");
        b.post("/regions/kv/seal", "").problem(409, "write_running");
        a.transfer("{'source': {'region': 'kv'}, 'destination': {'create': true, 'region': 'ended'}}")
                .expect(200);
        assertThat(a.json("/transfers?running=true").findValuesAsString("id")).containsExactly(third, second, first);

        path.heal();
        assertThat(Stream.of(first, second)
                        .map(id -> a.awaitTransfer(id).get("state").asString()))
                .containsOnly("succeeded");
        assertThat(errorOf(third)).isEqualTo("region_sealed");
        assertThat(b.json("/regions/kv?sealed=true").get("signal").asInt()).isEqualTo(2);
        Bytes.assertSame(b.read("kv"), bytes);
    }

    @Test
    void aFailureFailsThoseBehindItAndTheirDestination() {
        b.create("kv", bytes.length);
        CompletableFuture<Reply> consumer = consumer();
        String first = startStalled("", "");
        String second = a.startTransfer(push("", ", 'segments': [[0, 0, 1]], 'signal': 9"));

        assertThat(a.delete("/transfers/" + first)
                        .expect(200)
                        .json()
                        .get("state")
                        .asString())
                .isEqualTo("cancelled");
        assertThat(a.awaitTransfer(second).get("state").asString()).isEqualTo("failed");
        assertThat(a.awaitTransfer(second).at("/error/detail").asString()).contains(first);
        assertThat(consumer.join().problem(410, "region_failed")).contains(first);
        assertThat(b.json("/regions/kv").get("signal").asInt()).isZero();
    }

    @Test
    void aLaterLayerCannotRemakeAFailedDestinationButAFreshStartCan() {
        String firstLayer = ", 'segments': [[0, 0, 20000000]], 'signal': 1";
        a.delete("/transfers/" + startStalled(", 'create': true", firstLayer)).expect(200);
        path.heal();

        a.transfer(push(", 'create': true", ", 'segments': [[20000000, 20000000, 9]], 'signal': 2"))
                .problem(410, "region_failed");
        b.get("/regions/kv").expect(404);
        a.transfer(push(", 'create': true", firstLayer)).expect(200);
    }

    @Test
    void aMadeRegionThatAnotherHasUsedOutlivesTheFailure() {
        String id = startStalled(", 'create': true", "");
        b.put("/regions/kv/data?offset=" + (bytes.length - 1), new byte[1]).expect(204);
        a.delete("/transfers/" + id).expect(200);
        assertThat(b.json("/regions/kv").get("failure").isNull()).isTrue();
    }

    @Test
    void aDeletedDestinationStopsItsTransferBeforeItsBytesAreReused() {
        String id = startStalled(", 'create': true", "");
        b.delete("/regions/kv").expect(204);
        assertThat(errorOf(id)).isEqualTo("region_gone");
        b.create("next", bytes.length);
        path.heal();
        a.transfer(push(", 'create': true", "")).expect(200);
        Bytes.assertSame(b.read("next"), new byte[bytes.length]);
    }

    @Test
    void aSourceThatFailsMeanwhileFailsTheTransfer() {
        startStalled(", 'create': true", "");
        String queued = a.startTransfer(push("", ""));
        a.post("/regions/kv/fail", "{'reason': 'NaN in layer 3'}").expect(200);
        path.heal();
        assertThat(a.awaitTransfer(queued).at("/error/detail").asString()).contains("NaN in layer 3");
    }

    @Test
    void aLostSessionEndsTheTransferOnBothNodes() {
        CompletableFuture<Reply> consumer = consumer();
        String id = startStalled(", 'create': true", ", 'signal': 9");
        path.cutEverything();
        assertThat(errorOf(id)).isEqualTo("peer_unavailable");
        consumer.join().problem(410, "region_failed");
        b.awaitEmpty();
    }

    @Test
    void aCancelIsRefusedUntilTheDestinationsNodeConfirmsIt() {
        b.create("kv", bytes.length);
        String id = startStalled("", "");
        path.freeze();
        assertThat(a.delete("/transfers/" + id).problem(502, "peer_unavailable"))
                .contains("may still land", "silent");
        assertThat(a.awaitTransfer(id).at("/error/detail").asString()).contains("may still land on b");

        path.heal();
        Eventually.holds(() -> a.delete("/transfers/" + id).expect(200));
        assertThat(b.json("/holds").get("holds")).isEmpty();
    }

    @Test
    void aCancelWaitsAlsoWhenNoOtherCallMay() {
        String id = startStalled(", 'create': true", "");
        CompletableFuture<Void> others = new CompletableFuture<>();
        for (int i = 0; i < Limits.WAITERS; i++) {
            assertThat(a.inside().transfers.awaitAtMost(others::copy, Limits.WAIT_MS))
                    .isNotDone();
        }
        Reply cancelled = a.delete("/transfers/" + id);
        others.complete(null);
        assertThat(cancelled.expect(200).json().get("state").asString()).isEqualTo("cancelled");
    }

    @Test
    void allWhoCopyOneSealedRegionAtOnceGetIt() {
        a.post("/regions/kv/seal", "").expect(200);
        String push = push(", 'create': true", ", 'seal': true");
        String pull = "{'source': {'node': 'a', 'region': 'kv'}, 'destination': {'create': true}, 'seal': true}";
        path.stallAfter(MIB);
        List<String> pulls = List.of(b.startTransfer(pull), b.startTransfer(pull));
        String pushed = a.startTransfer(push);
        path.heal();

        pulls.forEach(
                id -> assertThat(b.awaitTransfer(id).get("state").asString()).isEqualTo("succeeded"));
        assertThat(a.awaitTransfer(pushed).get("state").asString()).isEqualTo("succeeded");
        b.transfer(pull).expect(200);
        Bytes.assertSame(b.read("kv"), bytes);

        a.delete("/regions/kv").expect(204);
        a.create("kv", bytes.length);
        a.post("/regions/kv/seal", "").expect(200);
        b.transfer(pull).problem(409, "region_sealed");
    }

    @Test
    void aSecondCopyOfASourceThatCanChangeIsRefused() {
        a.transfer(push(", 'create': true", ", 'seal': true")).expect(200);
        a.put("/regions/kv/data", new byte[1]).expect(204);
        a.post("/regions/kv/seal", "").expect(200);
        a.transfer(push(", 'create': true", ", 'seal': true")).problem(409, "region_sealed");
    }

    @Test
    void aLostPeersWaitEndsWithItsSession() {
        CompletableFuture<Reply> wait = a.getLater("/regions/absent?node=b&waitMs=3600000");
        Eventually.holds(
                () -> assertThat(b.json("/node").get("waiters").asInt()).isOne());
        path.cutEverything();
        wait.join().problem(502, "peer_unavailable");
        Eventually.holds(
                () -> assertThat(b.json("/node").get("waiters").asInt()).isZero());
    }

    @Test
    void aFollowerHearsWhenItsSourceGoesAndNothingIsLeft() {
        a.transfer(push(", 'create': true, 'follow': true", ", 'segments': [[0, 0, 9]], 'signal': 1"))
                .expect(200);
        CompletableFuture<Reply> consumer = consumer();
        a.delete("/regions/kv").expect(204);

        assertThat(consumer.join().problem(410, "region_failed")).contains("it was deleted");
        b.awaitEmpty();
        // A consumer that was busy with layer 1 asks only now.
        b.get("/regions/kv?signal=2&waitMs=3600000").problem(410, "region_failed");
        b.create("kv", 1);
        b.get("/regions/kv?waitMs=1").expect(200);
    }

    @Test
    void aFollowerFailsWithItsSourcesNodeUnlessItIsSealed() {
        b.create("kv", bytes.length);
        a.transfer(push(", 'follow': true", "")).expect(200);
        a.transfer(push(", 'create': true, 'follow': true", ", 'seal': true")
                        .replace("'b', 'region': 'kv'", "'b', 'region': 'done'"))
                .expect(200);
        CompletableFuture<Reply> consumer = consumer();

        path.cutEverything();
        assertThat(consumer.join().problem(410, "region_failed")).contains("Peer a is gone");
        assertThat(b.json("/regions/kv").get("failure").isString()).isTrue();
        Bytes.assertSame(b.read("done"), bytes);
    }
}
