package dev.boltmem.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Fabric;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Brokers in processes of their own, stopped as an operator or the kernel would. */
class RestartTest {
    @Test
    void aFrozenPeerGoesDownAndComesBackAndAKilledOneLeavesNothing() throws IOException {
        try (Fabric fabric = new Fabric();
                TestBroker a = TestBroker.start("a");
                TestBroker b = TestBroker.startProcess(
                        "b",
                        TestBroker.peersSetting(a),
                        fabric.mac("b", "port rdma_en2 cable=x ip=10.77.1.2").librarySetting())) {
            a.awaitLinkWith(b, "tcp");
            a.create("kv", Bytes.random(100_000, 1));
            String push = "{'source': {'region': 'kv'}, 'destination': {'node': 'b', 'create': true}";

            Shell.signal("STOP", b.process().pid());
            a.transfer(push + ", 'timeoutMs': 200}").problem(502, "transfer_timeout");
            assertThat(a.transfer(push + "}").problem(502, "peer_unavailable")).contains("silent for 4000 ms");
            assertThat(a.peer("b").get("state").asString()).isEqualTo("down");
            assertThat(a.json("/holds").get("holds")).isEmpty();
            Shell.signal("CONT", b.process().pid());
            a.awaitLinkWith(b, "tcp");
            b.emptyOut();
            String oldId = a.transfer(push + "}")
                    .expect(200)
                    .json()
                    .get("destinationId")
                    .asString();

            ProcessHandle link = ProcessHandle.of(
                            b.json("/devices").at("/verbs/0/pid").asLong())
                    .orElseThrow();
            b.process().destroyForcibly().onExit().join();
            Eventually.holds(() -> assertThat(link.info().command()).isEmpty());

            assertThat(b.socket()).exists();
            try (TestBroker reborn =
                    TestBroker.start("b", TestBroker.peersSetting(a), "boltmem.socket=" + b.socket())) {
                a.awaitLinkWith(reborn, "tcp");
                a.transfer(push + "}").expect(200);
                reborn.get("/regions/" + oldId).problem(404, "region_not_found");
            }
        }
    }

    @Test
    void sigtermAnswersWaitersAndRemovesTheSocket() {
        try (TestBroker broker = TestBroker.startProcess("a")) {
            CompletableFuture<Reply> wait = broker.getLater("/regions/never?waitMs=3600000");
            Eventually.holds(() ->
                    assertThat(broker.json("/node").get("waiters").asInt()).isOne());

            broker.process().destroy();
            wait.join().problem(503, "shutting_down");
            Eventually.holds(() -> assertThat(broker.process().isAlive()).isFalse());
            assertThat(broker.socket()).doesNotExist();
            assertThat(broker.log()).doesNotContain("ERROR", TestBroker.SECRET);
        }
    }
}
