package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.RandomSegments;
import dev.boltmem.testing.Reply;
import dev.boltmem.testing.Shell;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** What a user sees when a link that is up goes wrong. */
@Tag("long")
class ThunderboltTrafficFaultTest extends TwoMacs {
    @Test
    void aCrashInPostRecvCostsNeitherTheBrokerNorItsRegions() {
        startLinked();
        b.create("bystander", bytes);

        macB.fault("segfault after=" + 5 * MIB);
        JsonNode fellBack = pushChecked("auto");
        assertThat(fellBack.get("transport").asString()).isEqualTo("tcp");
        assertThat(fellBack.get("fallbackReason").asString()).contains("rdma_en2 crashed");
        assertThat(a.metric("boltmem_transfer_fallbacks_total", "reason='link_failed'"))
                .isOne();
        awaitRecovery(2);

        macB.fault("segfault after=" + 6 * MIB);
        assertThat(a.transfer(push("rdma", "failed", "")).problem(502, "link_failed"))
                .contains("crashed", "\"auto\"");
        b.get("/regions/failed").expect(404);
        awaitRecovery(3);

        Bytes.assertSame(b.read("bystander"), bytes);
        assertThat(b.json("/regions/bystander")
                        .at("/registrations/verbs/0/generation")
                        .asInt())
                .isEqualTo(3);
        assertThat(b.metric("boltmem_link_restarts_total")).isEqualTo(2);
    }

    @Test
    void aLinkProcessDoesNotCountItsOwnPauseAgainstAPeerThatWakesLater() throws IOException {
        startLinked("boltmem.rdma.stall-timeout=3s");
        long sender = port(a).get("pid").asLong();
        long receiver = port(b).get("pid").asLong();
        String id = startSlow("rdma", "");

        Shell.signal("STOP", sender);
        // The receiver takes what is under way, so that it finds nothing new when it wakes.
        Threads.sleep(300);
        Shell.signal("STOP", receiver);
        Threads.sleep(3500);
        Shell.signal("CONT", receiver);
        Threads.sleep(500);
        Shell.signal("CONT", sender);
        macA.clearFault("throttle");

        JsonNode transfer = a.awaitTransfer(id);
        assertThat(transfer.get("state").asString()).as(transfer.toString()).isEqualTo("succeeded");
        Bytes.assertSame(b.read("slow"), bytes);
        assertThat(port(b).get("pid").asLong()).isEqualTo(receiver);
    }

    @Test
    void aPulledCableFallsBackSpendsNoAttemptsWhileOutAndComesBack() throws IOException {
        startLinked("boltmem.rdma.max-attempts=2");
        String id = startSlow("auto", "");
        fabric.unplug("x");

        JsonNode fellBack = a.awaitTransfer(id);
        assertThat(fellBack.get("state").asString()).isEqualTo("succeeded");
        assertThat(fellBack.get("transport").asString()).isEqualTo("tcp");
        Bytes.assertSame(b.read("slow"), bytes);
        assertThat(awaitPortState(a, "down")).contains("Thunderbolt 5 cable");
        awaitPortState(b, "down");
        assertThat(a.json("/regions/kv").at("/unavailable/verbs").asString()).contains("is down");
        assertThat(pushChecked("auto").get("fallbackReason").asString()).contains("The port of rdma_en2 is down");
        Eventually.holds(() ->
                assertThat(a.metric("boltmem_link_up", "transport='rdma'")).isZero());

        macA.clearFault("throttle");
        fabric.plug("x");
        awaitRecovery(2);
        assertThat(macA.events("open")).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"lose", "corrupt"})
    void aLostOrDamagedMessageNeverGivesWrongBytesNorTouchesOthers(String fault) {
        startLinked();
        byte[] before = Bytes.random(bytes.length, 2);
        long[][] segments = RandomSegments.of(
                new SplittableRandom(1), 60, bytes.length, 600_000, fault.equals("lose") ? 131_072 : 1);
        String fields = ", 'segments': " + Arrays.deepToString(segments);
        b.create("kv", before);
        b.create("neighbour", before);

        macA.fault(fault + " nth=7 above=4096");
        Reply failed = a.transfer(push("rdma", "kv", fields));
        failed.problem(502, fault.equals("lose") ? "link_failed" : "checksum_mismatch");
        byte[] zeros = new byte[bytes.length];
        Bytes.assertSame(
                RandomSegments.apply(segments, zeros, b.read("kv")), RandomSegments.apply(segments, zeros, before));
        awaitRecovery(fault.equals("lose") ? 2 : 1);

        macA.fault(fault + " nth=8 above=4096");
        assertThat(a.transfer(push("auto", "kv", fields))
                        .expect(200)
                        .json()
                        .get("fallbackReason")
                        .asString())
                .containsAnyOf("was lost", "CRC32C");
        Bytes.assertSame(b.read("kv"), RandomSegments.apply(segments, bytes, before));
        Bytes.assertSame(b.read("neighbour"), before);
        assertThat(macA.events(fault)).hasSize(2);
    }

    @Test
    void aCancelDrainsItsReceivesSoTheNextTransferIsRight() throws IOException {
        startLinked();
        String id = startSlow("rdma", "");
        assertThat(a.delete("/transfers/" + id).json().get("state").asString()).isEqualTo("cancelled");
        assertThat(macB.bytesReceived(PORT))
                .as("it stopped within its first batch")
                .isLessThan(14L * MIB);
        b.awaitEmpty();
        b.create("reused", bytes.length);

        macA.clearFault("throttle");
        pushChecked("rdma");
        Bytes.assertSame(b.read("reused"), new byte[bytes.length]);
        assertThat(macB.events("open")).as("the link was not restarted").hasSize(1);
    }

    @Test
    void aSmallTransferDoesNotWaitBehindALargeOne() throws IOException {
        startLinked();
        a.delete("/regions/kv").expect(204);
        a.create("kv", 128 * MIB);
        b.create("small", MIB);
        String large = startSlow("rdma", "");
        macA.fault("throttle rate=40000000");

        a.transfer(push("rdma", "small", ", 'segments': [[0, 0, 1048576]]")).expect(200);
        assertThat(a.json("/transfers/" + large).get("state").asString()).isEqualTo("running");
    }

    @Test
    void aSilentPeerMeetsTheTransfersDeadlineWithoutSpinning() throws IOException {
        startLinked("boltmem.rdma.stall-timeout=1h");
        String id = startSlow("rdma", ", 'timeoutMs': 4000");
        macA.fault("silent");

        ProcessHandle receiver = ProcessHandle.of(port(b).get("pid").asLong()).orElseThrow();
        Duration cpuBefore = receiver.info().totalCpuDuration().orElseThrow();
        Threads.sleep(2000);
        // Processor time, which a slow machine can only lower: a spinning loop would take all that it could get.
        assertThat(receiver.info().totalCpuDuration().orElseThrow().minus(cpuBefore))
                .isLessThan(Duration.ofSeconds(1));

        assertThat(a.awaitTransfer(id).at("/error/code").asString()).isEqualTo("transfer_timeout");
        assertThat(macB.events("destroy_qp", receiver.pid()))
                .as("its posted receives must not outlive the transfer")
                .hasSize(1);
        macA.clearFault("silent");
        macA.clearFault("throttle");
        awaitRecovery(2);
    }

    @Test
    void aCancelAfterALongSilenceGivesTheLinkProcessTimeToLeaveInOrder() throws IOException {
        startLinked("boltmem.rdma.stall-timeout=1h");
        String id = startSlow("rdma", "");
        macA.fault("silent");
        long receiver = port(b).get("pid").asLong();
        // Longer than the broker waits for a batch that it has stopped.
        Threads.sleep(3200);

        // So that the broker checks on the process before that can answer.
        Shell.signal("STOP", receiver);
        CompletableFuture<Reply> cancel = a.sendLater("DELETE", "/transfers/" + id, BodyPublishers.noBody());
        Threads.sleep(800);
        assertThat(port(b).path("pid").asLong(0)).as("it was not killed").isEqualTo(receiver);
        Shell.signal("CONT", receiver);

        assertThat(cancel.join().expect(200).json().get("state").asString()).isEqualTo("cancelled");
        assertThat(macB.events("destroy_qp", receiver)).hasSize(1);
        macA.clearFault("silent");
        macA.clearFault("throttle");
        awaitRecovery(2);
    }

    @Test
    void aLinkProcessStuckInAVerbsCallIsKilledBeforeTheNextStarts() throws IOException {
        startLinked();
        String id = startSlow("auto", "");
        macB.fault("hang call=ibv_poll_cq");
        Eventually.holds(() -> assertThat(macB.events("hang")).hasSize(1));
        macB.clearFault("hang");
        macA.clearFault("throttle");

        assertThat(a.awaitTransfer(id).get("fallbackReason").asString()).contains("stopped answering");
        Bytes.assertSame(b.read("slow"), bytes);
        awaitRecovery(2);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aLinkProcessThatCannotBeKilledKeepsItsMemoryAndItsPortToItself() throws IOException {
        startLinked();
        Process tracer = keepFromBeingReaped(port(b).get("pid").asLong());
        macB.fault("hang call=teardown");
        try {
            String id = startSlow("auto", "");
            macA.fault("silent");

            assertThat(a.awaitTransfer(id).at("/error/detail").asString()).contains("cannot be killed", "reboot");
            assertThat(awaitPortState(b, "rebootNeeded")).contains("cannot be killed");
            assertThat(b.json("/node").get("drainingBytes").asLong()).isEqualTo(bytes.length);
            assertThat(pushChecked("auto").get("transport").asString()).isEqualTo("tcp");
            assertThat(macB.events("open")).hasSize(1);
            macB.clearFault("hang");
            macA.clearFault("silent");
            macA.clearFault("throttle");
        } finally {
            tracer.destroy();
        }
        b.awaitEmpty();
        awaitRecovery(2);
    }

    @Test
    void keepAlivesStopAnIdleLinkFromDying() throws IOException {
        macA.fault("idle_death ms=2500");
        startLinked("boltmem.rdma.keep-alive=200ms");
        long before = macB.messagesReceived(PORT);
        Eventually.holds(() -> assertThat(macB.messagesReceived(PORT)).isGreaterThan(before + 16));

        pushChecked("rdma");
        assertThat(macA.events("idle_death")).isEmpty();
        assertThat(macA.events("open")).hasSize(1);
    }
}
