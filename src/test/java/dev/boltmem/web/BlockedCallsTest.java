package dev.boltmem.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Fabric;
import dev.boltmem.testing.FaultyProxy;
import dev.boltmem.testing.RawHttp;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** More calls are held up than the server has threads. Each is seen to be open without one, and health answers. */
class BlockedCallsTest {
    private static final String FEW_THREADS = "server.tomcat.threads.max=40";
    private static final int CALLS = 100;

    private static void assertHealthAnswersBeside(TestBroker broker, int openCalls) {
        Eventually.holds(
                () -> assertThat(broker.metric("boltmem_requests_open")).isEqualTo(openCalls));
        broker.get("/actuator/health").expect(200);
    }

    @Test
    void createsBehindANewSlab() throws IOException {
        try (Fabric fabric = new Fabric();
                TestBroker broker = TestBroker.start(
                        "a",
                        FEW_THREADS,
                        "boltmem.rdma.stall-timeout=60s",
                        fabric.mac("a", "port rdma_en2 cable=x ip=10.77.1.1").librarySetting())) {
            // A new slab waits for the link process to register it.
            long linkProcess = broker.json("/devices").at("/verbs/0/pid").asLong();
            Shell.signal("STOP", linkProcess);
            List<RawHttp> creates = new ArrayList<>();
            try {
                for (int i = 0; i < CALLS; i++) {
                    creates.add(RawHttp.begin(broker, "POST /regions", "Content-Length: 11")
                            .send("{\"size\": 1}"));
                }
                assertHealthAnswersBeside(broker, CALLS - 32);
            } finally {
                Shell.signal("CONT", linkProcess);
            }
            for (RawHttp create : creates) {
                try (create) {
                    create.reply().expect(201);
                }
            }
        }
    }

    @Test
    void deletesOnASilentPeerAndCallsThatWaitForASession() throws IOException {
        try (TestBroker far = TestBroker.start("far");
                FaultyProxy path = new FaultyProxy(far.peerPort());
                TestBroker near = TestBroker.start("near", FEW_THREADS, path.peersSetting())) {
            near.awaitLinkWith(far, "tcp");
            near.inside().peers.expect(node -> true);
            path.freeze();
            List<RawHttp> calls = new ArrayList<>();
            for (int i = 0; i < CALLS; i++) {
                calls.add(RawHttp.begin(near, "DELETE /regions/kv?node=" + (i % 2 == 0 ? "far" : "expected")));
            }
            assertHealthAnswersBeside(near, CALLS);
            for (RawHttp call : calls) {
                try (call) {
                    call.reply().problem(502, "peer_unavailable");
                }
            }
        }
    }
}
