package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.cli.InProcess;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.LoggedEvents;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a user sees when a link cannot come up as it should. */
@Tag("long")
class ThunderboltPairingFaultTest extends TwoMacs {
    private String fallbackReason() {
        a.create("kv", bytes);
        return pushChecked("auto").get("fallbackReason").asString();
    }

    @Test
    void aPortWithNoAddressNamesTheRemedyAndIsNeverTried() throws IOException {
        macB = fabric.mac("b", "port rdma_en2 cable=x ip=none");
        start();
        assertThat(awaitPortState(b, "noAddress")).contains("sudo ifconfig en2 inet");
        assertThat(fallbackReason()).contains("On b: rdma_en2 has no IPv4 GID");
        assertThat(macA.events("create_qp")).isEmpty();
    }

    @Test
    void aNullProtectionDomainIsNamedAndAttemptsAreCapped() {
        macB.fault("null_pd");
        start("boltmem.rdma.max-attempts=3");
        assertThat(awaitPortState(b, "rebootNeeded")).contains("3 times", "no protection domain", "reboot");
        assertThat(fallbackReason()).contains("no protection domain");
        assertThat(macB.events("alloc_pd")).hasSize(3);
        b.get("/actuator/health").expect(200);
    }

    @ParameterizedTest
    @CsvSource({"16, no queue pair left", "22, ifconfig en2", "60, cannot be reached on this cable", "96, slot is empty"
    })
    void anRtrErrorIsExplainedAndAttemptsAreCapped(int code, String remedy) {
        macB.fault("rtr_error code=" + code);
        start("boltmem.rdma.max-attempts=2");
        assertThat(awaitPortState(b, "rebootNeeded")).contains("RTR", "errno " + code, remedy);
        assertThat(b.links("a", "rdma").get(0).get("state").asString()).isEqualTo("rebootNeeded");
        assertThat(fallbackReason()).contains(remedy);
        assertThat(macB.events("rtr")).hasSize(2);
    }

    @Test
    void aPassingRtrErrorIsOvercomeOnAFreshQueuePair() {
        macA.fault("rtr_error code=60 times=1");
        startLinked();
        pushChecked("rdma");
        assertThat(macA.events("rtr")).hasSize(2);
    }

    @Test
    void aDeadDirectionIsFoundBeforeTheLinkIsUp() {
        macA.fault("drop");
        start("boltmem.rdma.max-attempts=2");
        assertThat(awaitPortState(b, "rebootNeeded")).contains("one message of 4 KiB from the peer failed");
        assertThat(fallbackReason()).contains("rebootNeeded");
        assertThat(InProcess.run("push", "kv", "b", "--url", a.url()).expect(0).out())
                .endsWith(" ms. The RDMA link is down; --verbose says why.\n");
        assertThat(LoggedEvents.messages()).noneMatch(message -> message.contains("is up on"));
    }

    @Test
    void messagesStepDownToTheLargestThatArrivesInOneMoreAttempt() {
        macA.fault("drop above=16384");
        macB.fault("drop above=16384");
        startLinked();
        assertThat(a.links("b", "rdma").get(0).get("messageBytes").asInt()).isEqualTo(16_384);
        pushChecked("rdma");
        assertThat(macA.events("create_qp")).hasSize(2);
        assertThat(Stream.concat(macA.events("create_qp").stream(), macB.events("create_qp").stream()))
                .as("the simulator grants three quarters of 64 messages")
                .anyMatch(event -> event.contains("send_depth=" + 48 * 32))
                .anyMatch(event -> event.contains("send_depth=" + 48 * 4));
    }

    @Test
    void aPortThatAppearsLaterIsUsedAndGetsTheSlabsThatExist() {
        macA.configure();
        start();
        assertThat(fallbackReason()).contains("lists no device");

        macA.configure("port rdma_en2 cable=x ip=10.77.1.1");
        a.awaitLinkWith(b, "rdma");
        pushChecked("rdma");
        Eventually.holds(() -> assertThat(a.metric("boltmem_rdma_bytes_total", "path='direct'"))
                .isEqualTo(bytes.length));
    }

    @Test
    void aNamedDeviceThatIsAbsentIsSaidToBe() {
        start("boltmem.rdma.devices=rdma_en9");
        assertThat(fallbackReason()).contains("names rdma_en9, but there is only rdma_en2");
        assertThat(macA.events("open")).isEmpty();
    }

    @Test
    void aLinkComesBackAfterItsPeerRestartsWithoutSpendingAttempts() {
        startLinked("boltmem.rdma.max-attempts=1");
        macA.stop();
        a = macA.start(TestBroker.peersSetting(b));
        a.create("kv", bytes);
        awaitRecovery(2);
    }

    @Test
    void twoCablesListedInDifferentOrdersArePairedAlikeAndBothCarryBytes() throws IOException {
        macA = fabric.mac(
                "a",
                "port rdma_en2 cable=p ip=10.77.1.1",
                "port rdma_en3 cable=q ip=10.77.2.1",
                "port rdma_en4 ip=10.77.3.1");
        macB = fabric.mac("b", "port rdma_en2 cable=q ip=10.77.2.2", "port rdma_en5 cable=p ip=10.77.1.2");
        start();
        a.awaitLinks("b", "rdma", 2);
        b.awaitLinks("a", "rdma", 2);

        assertThat(a.links("b", "rdma"))
                .map(link -> link.get("device").asString() + " "
                        + link.get("remoteDevice").asString())
                .containsExactlyInAnyOrder("rdma_en2 rdma_en5", "rdma_en3 rdma_en2");
        assertThat(b.links("a", "rdma"))
                .map(link -> link.get("remoteDevice").asString() + " "
                        + link.get("device").asString())
                .containsExactlyInAnyOrder("rdma_en2 rdma_en5", "rdma_en3 rdma_en2");
        assertThat(macA.events("rtr")).hasSize(2).allMatch(event -> event.contains("result=0"));

        a.create("kv", bytes);
        pushChecked("rdma");
        assertThat(b.metric("boltmem_rdma_bytes_total", "device='rdma_en2'")).isPositive();
        assertThat(b.metric("boltmem_rdma_bytes_total", "device='rdma_en5'")).isPositive();

        macB.fault("segfault after=" + MIB + " port=rdma_en5");
        assertThat(pushChecked("rdma").has("fallbackReason")).isFalse();
        assertThat(macB.events("segfault")).hasSize(1);
    }
}
