package dev.boltmem.broadcast;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.TestInstance.Lifecycle.PER_CLASS;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import tools.jackson.databind.JsonNode;

/** A chain of three nodes, a to b to c, whose last hop the test can stall. */
@TestInstance(PER_CLASS)
class BroadcastTest {
    private final byte[] part = Bytes.random(20 << 20, 1);
    private final byte[] manifest = Bytes.random(100, 2);
    private final TestBroker c = TestBroker.start("c");
    private final FaultyProxy lastHop = new FaultyProxy(c.peerPort());
    private final TestBroker b = TestBroker.start("b", lastHop.peersSetting());
    private final TestBroker a = TestBroker.start("a", TestBroker.peersSetting(b));

    BroadcastTest() throws IOException {}

    private static void put(TestBroker on, String name, String labels, byte[] bytes) {
        on.post("/regions", "{'name': '" + name + "', 'size': " + bytes.length + ", 'labels': {" + labels + "}}")
                .expect(201);
        on.put("/regions/" + name + "/data", bytes).expect(204);
        on.post("/regions/" + name + "/seal", "").expect(200);
    }

    @BeforeEach
    void load() {
        Eventually.holds(() -> a.get("/regions/none?node=c").problem(404, "region_not_found"));
        put(a, "model", "", manifest);
        put(a, "model:0", "'boltmem.part-of': 'model'", part);
    }

    @AfterEach
    void nothingIsLeftHeld() {
        lastHop.heal();
        List.of(a, b, c).forEach(TestBroker::emptyOut);
    }

    @AfterAll
    void stop() throws IOException {
        List.of(a, b, c).forEach(TestBroker::close);
        lastHop.close();
    }

    private Reply broadcast(String fields) {
        return a.post("/broadcasts?waitMs=600000", "{'region': 'model'" + fields + "}");
    }

    private String startStalled() {
        lastHop.stallAfter(5 << 20);
        String id = a.post("/broadcasts", "{'region': 'model'}")
                .expect(202)
                .json()
                .get("id")
                .asString();
        lastHop.awaitStall();
        b.json("/regions/model?sealed=true&waitMs=60000");
        return id;
    }

    private void assertHasModel(TestBroker node) {
        Bytes.assertSame(node.read("model:0"), part);
        Bytes.assertSame(node.read("model"), manifest);
        assertThat(node.json("/regions?label=boltmem.part-of=model")
                        .at("/regions/0/sealed")
                        .asBoolean())
                .isTrue();
    }

    @Test
    void aSealedRegionShowsItsSha256OnRequest() throws GeneralSecurityException {
        String expected = "sha256:"
                + HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(part));
        assertThat(a.json("/regions/model:0").get("checksum").isNull()).isTrue();
        assertThat(c.json("/regions/model:0?node=a&checksum=true&waitMs=60000")
                        .get("checksum")
                        .asString())
                .isEqualTo(expected);
        assertThat(a.json("/regions/model:0").get("checksum").asString()).isEqualTo(expected);

        a.create("open", 1);
        a.get("/regions/open?checksum=true&waitMs=20").problem(409, "condition_not_met");
    }

    @Test
    void aCancelledBroadcastLeavesOnlyWholeRegionsAndTheNextResumes() {
        String id = startStalled();
        c.get("/regions/model").expect(404);
        JsonNode progress = a.json("/broadcasts/" + id);
        assertThat(progress.get("bytes").asLong()).isEqualTo(2L * (part.length + manifest.length));
        assertThat(progress.get("bytesDone").asLong()).isBetween((long) part.length, 2L * part.length - 1);

        assertThat(a.delete("/broadcasts/" + id).expect(200).json().get("state").asString())
                .isEqualTo("cancelled");
        c.awaitEmpty();
        lastHop.heal();

        JsonNode resumed = broadcast("").expect(200).json();
        assertThat(resumed.get("bytesSkipped").asLong()).isEqualTo(part.length + manifest.length);
        assertThat(resumed.get("bytesDone").asLong()).isEqualTo(part.length + manifest.length);
        assertThat(resumed.at("/nodes/1/from").asString()).isEqualTo("b");
        assertHasModel(b);
        assertHasModel(c);
        assertThat(broadcast("").expect(200).json().get("bytesDone").asLong()).isZero();
    }

    @Test
    void aCancelIsRefusedWhileASilentNodeCouldStillWrite() {
        String id = startStalled();
        lastHop.freeze();
        assertThat(a.delete("/broadcasts/" + id).expect(502).text()).contains("may still land");
        lastHop.heal();
        Eventually.holds(() -> a.delete("/broadcasts/" + id).expect(200));
        c.awaitEmpty();
    }

    @Test
    void aLostSessionRemovesThePartialCopyAndTheBroadcastStartsItAgain() {
        String id = startStalled();
        String partial = c.json("/regions/model:0").get("id").asString();
        lastHop.cutEverything();
        lastHop.heal();

        assertThat(a.json("/broadcasts/" + id + "?waitMs=600000").get("state").asString())
                .isEqualTo("succeeded");
        c.get("/regions/" + partial).expect(404);
        assertHasModel(c);
    }

    @Test
    void otherContentUnderTheNameIsAnErrorThereAndStopsNobodyElse() {
        byte[] other = part.clone();
        other[other.length - 1] ^= 1;
        put(b, "model:0", "", other);

        Reply refused = broadcast("");
        assertThat(refused.problem(409, "name_taken")).contains("Node b", "model:0", "other content");
        assertThat(refused.json().at("/broadcast/nodes").findValuesAsString("state"))
                .containsExactly("failed", "succeeded");
        Bytes.assertSame(b.read("model:0"), other);
        b.get("/regions/model").expect(404);
        assertHasModel(c);
    }

    @Test
    void aPartThatIsSwappedMeanwhileKeepsTheWholeFromBeingSealed() {
        a.delete("/regions/model:0").expect(204);
        put(a, "model:first", "'boltmem.part-of': 'model'", manifest);
        put(a, "model:0", "'boltmem.part-of': 'model'", part);
        String id = startStalled();
        c.delete("/regions/model:first").expect(204);
        put(c, "model:first", "'boltmem.part-of': 'model'", Bytes.random(manifest.length, 3));
        lastHop.heal();

        assertThat(a.json("/broadcasts/" + id + "?waitMs=600000")
                        .at("/error/detail")
                        .asString())
                .contains("Node c", "model:first", "other content");
        c.get("/regions/model").expect(404);
    }

    @Test
    void chosenNodesAloneGetIt() {
        broadcast(", 'nodes': ['c']").expect(200);
        assertHasModel(c);
        assertThat(b.json("/regions").get("regions")).isEmpty();
    }

    @Test
    void aBadRequestSendsNothing() {
        broadcast(", 'nodes': ['b', 'nowhere']").problem(404, "peer_not_found");
        a.post("/regions", "{'name': 'model:1', 'size': 1, 'labels': {'boltmem.part-of': 'model'}}")
                .expect(201);
        assertThat(broadcast("").problem(409, "condition_not_met")).contains("model:1 is not sealed");
        assertThat(b.json("/regions").get("regions")).isEmpty();
    }
}
