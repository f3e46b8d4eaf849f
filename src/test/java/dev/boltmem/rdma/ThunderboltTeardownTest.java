package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Shell;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A link process leaves in order. The simulator aborts one that clears its work too soon, or deregisters first. */
@Tag("long")
class ThunderboltTeardownTest extends TwoMacs {
    private static long pid(TestBroker broker) {
        return port(broker).get("pid").asLong();
    }

    private static void awaitExit(long pid) {
        // An orphan may stay a zombie, which has no command.
        Eventually.holds(() -> assertThat(
                        ProcessHandle.of(pid).flatMap(process -> process.info().command()))
                .isEmpty());
    }

    @ParameterizedTest
    @CsvSource({"destroy, destroy_qp, err", "drain, err, destroy_qp"})
    void afterAPullItWaitsClearsItsWorkAndDeregisters(String way, String used, String unused) throws IOException {
        startLinked("boltmem.rdma.clear-posted=" + way);
        long sender = pid(a);
        String id = startSlow("auto", "");
        fabric.unplug("x");

        assertThat(a.awaitTransfer(id).get("transport").asString()).isEqualTo("tcp");
        Bytes.assertSame(b.read("slow"), bytes);
        awaitExit(sender);
        assertThat(macA.events(used, sender)).hasSize(1);
        assertThat(macA.events(unused)).isEmpty();
        assertThat(macA.liveMrs(sender)).isZero();
        assertThat(macA.events("dealloc_pd")).isEmpty();
    }

    @Test
    void aStoppingBrokerAndASignalBothLetItDeregisterAndAnIdleQueuePairIsLeftAlone() throws IOException {
        startLinked();
        long interrupted = pid(a);
        long orphanedPeer = pid(b);
        // Ctrl-C takes the same way, but a test that runs in the background passes SIGINT on as ignored.
        Shell.signal("TERM", interrupted);
        awaitRecovery(2);
        long stopped = pid(a);
        macA.stop();

        for (long each : new long[] {interrupted, stopped}) {
            assertThat(macA.events("dereg_mr", each)).isNotEmpty();
            assertThat(macA.liveMrs(each)).isZero();
        }
        assertThat(macB.liveMrs(orphanedPeer)).isZero();
        assertThat(macA.events("destroy_qp")).isEmpty();
    }

    @Test
    void itDeregistersWhenItsBrokerIsKilled() {
        long pid;
        try (TestBroker broker = TestBroker.startProcess("a", macA.librarySetting())) {
            broker.create("kv", MIB);
            pid = pid(broker);
            assertThat(macA.liveMrs(pid)).isEqualTo(2);
        }
        awaitExit(pid);
        assertThat(macA.liveMrs(pid)).isZero();
    }

    @Test
    void oneThatHangsWhileLeavingIsKilledAndItsTransferGoesOn() throws IOException {
        startLinked();
        macB.fault("hang call=teardown");
        String id = startSlow("auto", "");
        macA.fault("silent");

        assertThat(a.awaitTransfer(id).get("transport").asString()).isEqualTo("tcp");
        Bytes.assertSame(b.read("slow"), bytes);
        assertThat(macB.events("hang")).hasSize(1);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aSlowExitWithMuchRegisteredIsNotTakenForAHang() throws IOException {
        a = macA.start("boltmem.rdma.max-mrs=100");
        // The simulator never touches what is registered, so most of this slab need not exist.
        try (SharedMemory huge = SharedMemory.attach(SharedMemory.create(MIB).descriptor(), 80L << 30)) {
            Slab slab = new Slab("huge", 0, huge);
            a.inside().registrars.get(0).register(slab);
            assertThat(a.metric("boltmem_verbs_mrs")).isEqualTo(41);
            long pid = pid(a);
            Process tracer = keepFromBeingReaped(pid);
            try {
                Shell.signal("KILL", pid);
                awaitPortState(a, "restarting");
                Threads.sleep(13_000);
                assertThat(port(a).get("state").asString()).isEqualTo("restarting");
            } finally {
                tracer.destroy();
            }
            awaitPortState(a, "ready");
            a.inside().registrars.get(0).unregister(slab);
        }
    }
}
