package dev.boltmem.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Fabric;
import dev.boltmem.testing.SimulatedMac;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import tools.jackson.databind.JsonNode;

/** Two simulated Macs, a and b, on one cable. Tests push from a to b. */
abstract class TwoMacs {
    static final int MIB = 1 << 20;
    static final String PORT = "rdma_en2";

    final Fabric fabric = new Fabric();
    final byte[] bytes = Bytes.random(24 * MIB, 1);
    SimulatedMac macA;
    SimulatedMac macB;
    TestBroker a;
    TestBroker b;

    @BeforeEach
    void cable() throws IOException {
        macA = fabric.mac("a", "port rdma_en2 cable=x ip=10.77.1.1 lid=1");
        macB = fabric.mac("b", "port rdma_en2 cable=x ip=10.77.1.2 lid=2");
    }

    @AfterEach
    void noRuleWasBroken() {
        fabric.close();
    }

    void start(String... settings) {
        List<String> all = new ArrayList<>(List.of("boltmem.rdma.stall-timeout=1500ms"));
        all.addAll(List.of(settings));
        b = macB.start(all.toArray(String[]::new));
        all.add(TestBroker.peersSetting(b));
        a = macA.start(all.toArray(String[]::new));
        a.awaitLinkWith(b, "tcp");
    }

    void startLinked(String... settings) {
        start(settings);
        a.awaitLinkWith(b, "rdma");
        a.create("kv", bytes);
    }

    static String push(String transport, String region, String fields) {
        return "{'source': {'region': 'kv'}, 'destination': {'node': 'b', 'region': '" + region + "', 'create': true},"
                + " 'transport': '" + transport + "'" + fields + "}";
    }

    /** Pushes into a new region, checks its bytes, and returns the transfer. */
    JsonNode pushChecked(String transport) {
        JsonNode transfer =
                a.transfer(push(transport, "checked", "")).expect(200).json();
        Bytes.assertSame(b.read("checked"), bytes);
        b.delete("/regions/checked").expect(204);
        return transfer;
    }

    /** Starts a push over a slow cable, and returns once some of it has arrived. */
    String startSlow(String transport, String fields) throws IOException {
        macA.fault("throttle rate=2000000");
        long before = macB.bytesReceived(PORT);
        String id = a.startTransfer(push(transport, "slow", fields));
        Eventually.holds(() -> assertThat(macB.bytesReceived(PORT)).isGreaterThan(before + 200_000));
        return id;
    }

    /** A tracer that never waits keeps a killed process from its parent, much as a hang in the kernel would. */
    static Process keepFromBeingReaped(long pid) throws IOException {
        String seize = "import ctypes, sys; print(ctypes.CDLL(None).ptrace(0x4206, " + pid
                + ", 0, 0), flush=True); sys.stdin.read()";
        Process tracer = new ProcessBuilder("python3", "-c", seize).start();
        if (!"0".equals(tracer.inputReader(UTF_8).readLine())) {
            tracer.destroy();
            Assumptions.abort("this user may not trace processes");
        }
        return tracer;
    }

    void awaitRecovery(int generationAtB) {
        Eventually.holds(() -> assertThat(port(b).get("generation").asInt()).isGreaterThanOrEqualTo(generationAtB));
        b.awaitLinkWith(a, "rdma");
        pushChecked("rdma");
    }

    static JsonNode port(TestBroker broker) {
        return broker.json("/devices").at("/verbs/0");
    }

    static String awaitPortState(TestBroker broker, String state) {
        Eventually.holds(() -> assertThat(port(broker).get("state").asString())
                .as(port(broker).toString())
                .isEqualTo(state));
        return port(broker).path("reason").asString("");
    }
}
