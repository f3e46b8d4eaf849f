package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Bytes;
import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.FaultyProxy;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** One proxy is b's listed address, and another its end of the cable. Only Linux answers at 127.0.0.2. */
@EnabledOnOs(OS.LINUX)
@Tag("long")
class CableAddressTest extends TwoMacs {
    private FaultyProxy listed;
    private FaultyProxy cable;

    @BeforeEach
    void startBehindProxies() throws IOException {
        macA.configure("port rdma_en2 cable=x ip=127.0.0.1");
        macB.configure("port rdma_en2 cable=x ip=127.0.0.2");
        b = macB.start("boltmem.rdma.stall-timeout=1500ms");
        listed = new FaultyProxy(b.peerPort());
        plugIn();
        a = macA.start("boltmem.rdma.stall-timeout=1500ms", listed.peersSetting());
        a.awaitLinkWith(b, "rdma");
        a.create("kv", bytes);
    }

    private void plugIn() throws IOException {
        cable = new FaultyProxy(new InetSocketAddress("127.0.0.2", b.peerPort()), b.peerPort());
    }

    @AfterEach
    void closeProxies() throws IOException {
        listed.close();
        cable.close();
    }

    private void assertTcpTakes(FaultyProxy taken, FaultyProxy other) {
        Eventually.holds(() -> {
            long before = taken.bytesCarried();
            long otherBefore = other.bytesCarried();
            pushChecked("tcp");
            assertThat(other.bytesCarried()).isEqualTo(otherBefore);
            assertThat(taken.bytesCarried() - before).isGreaterThan(bytes.length / 2);
        });
    }

    @Test
    void creditAndDataTakeTheCableAndTheSessionOutlivesAPull() throws IOException {
        assertThat(cable.purposes()).anyMatch(purpose -> purpose.startsWith("rdma:"));
        assertThat(listed.purposes()).contains("control").noneMatch(purpose -> purpose.startsWith("rdma:"));
        assertTcpTakes(cable, listed);

        // Its connections are not told, as with a real one.
        String id = startSlow("auto", "");
        cable.freeze();
        cable.stopListening();
        fabric.unplug("x");
        assertThat(a.awaitTransfer(id).get("state").asString()).isEqualTo("succeeded");
        Bytes.assertSame(b.read("slow"), bytes);
        assertTcpTakes(listed, cable);

        cable.close();
        plugIn();
        macA.clearFault("throttle");
        fabric.plug("x");
        awaitRecovery(2);
        assertTcpTakes(cable, listed);
        assertThat(listed.purposes()).containsOnlyOnce("control");
        assertThat(cable.purposes()).doesNotContain("control");
    }

    @Test
    void tcpStaysOnTheCableWhenOnlyRdmaFails() {
        macB.fault("null_pd");
        macB.fault("segfault after=" + MIB);
        assertThat(pushChecked("auto").get("transport").asString()).isEqualTo("tcp");
        Eventually.holds(() -> assertThat(macB.events("open")).hasSizeGreaterThan(2));
        assertTcpTakes(cable, listed);
    }
}
