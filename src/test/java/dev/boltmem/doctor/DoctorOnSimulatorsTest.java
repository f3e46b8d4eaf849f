package dev.boltmem.doctor;

import static dev.boltmem.doctor.report.Finding.Status.BLOCKING;
import static dev.boltmem.doctor.report.Finding.Status.INFO;
import static dev.boltmem.doctor.report.Finding.Status.NOT_MEASURED;
import static dev.boltmem.doctor.report.Finding.Status.OK;
import static dev.boltmem.doctor.report.Finding.Status.WARNING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.doctor.report.Finding;
import dev.boltmem.gpu.AppleDoubles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The whole command on a simulated Mac: doubles of its tools and frameworks, and the Thunderbolt simulator. */
@Tag("long")
class DoctorOnSimulatorsTest {
    private static final String ONE_PORT = "port rdma_en2 cable=a ip=10.77.2.1";

    private Machine mac;
    private AppleDoubles frameworks;
    private SimulatedPorts ports;

    @BeforeEach
    void buildMac(@TempDir Path folder) throws IOException {
        mac = new Machine(folder);
        MacSamples.makeHealthy(mac);
        frameworks = AppleDoubles.installIn(folder, "");
    }

    @AfterEach
    void noFrameworkWasMisused() throws IOException {
        assertThat(frameworks.violations()).isEmpty();
    }

    @Test
    void measuresAHealthyMacOnOneProtectionDomain() throws IOException {
        frameworks.play("remapped_surface");
        plugIn(SimulatedPorts.LENIENT + "options heap_mr=refuse\nport rdma_en1\n"
                + "port rdma_en2 cable=a ip=10.77.2.1 gid_index=2 lid=3\nport rdma_en3 cable=b ip=10.77.3.1");
        Machine.Run run = doctor();

        assertThat(run.status()).as(run.out()).isZero();
        assertThat(run.report().warnings()).isZero();
        for (String kind : List.of("malloc", "aligned4k", "aligned16k")) {
            Finding refused = run.expect("memory." + kind, INFO, "rdma_en2 refused", "errno 14");
            assertThat(refused.published()).contains("failed on an M3 Ultra");
        }
        for (String kind : List.of("mmap", "shared", "iosurface", "metal")) {
            run.expect("memory." + kind, OK, "rdma_en2 accepted");
        }
        String lkey = ports.events("reg_mr").stream()
                .filter(event -> event.contains("length=67108864 ") && event.contains("access=7"))
                .findFirst()
                .orElseThrow()
                .replaceAll(".*lkey=(\\d+).*", "$1");
        run.expect("triple.mr", OK, "lkey " + lkey + ", rkey 0");
        run.expect("triple.metal", OK, "Double GPU");
        run.expect("triple.iosurface", OK, "id 41");
        run.expect("triple.cpu", OK, "the mapping, the Metal buffer, the IOSurface");
        run.expect("triple.blit", OK, "the mapping, the Metal buffer, the IOSurface");
        run.expect("triple.device", NOT_MEASURED, "no loopback");
        run.expect("dmabuf.ibv_reg_dmabuf_mr", INFO);
        assertThat(run.finding("dmabuf.ibv_reg_dmabuf_mr").detail()).isEqualTo("exported");
        run.expect("dmabuf.ibv_import_dm", INFO, "not exported");
        run.expect("dmabuf.call", INFO, "errno 102");
        run.expect("setup.port.rdma_en1", INFO, "down");
        run.expect("setup.port.rdma_en2", OK, "MTU 4096, LID 3", "3 QPs and 100 MRs");
        run.expect("setup.gids.rdma_en2", OK, "2: 10.77.2.1");
        run.expect("setup.domain", OK, "freed");

        assertThat(frameworks.events()).contains("buffer wrapped=1 size=67108864", "blit size=16384");
        assertThat(ports.events("alloc_pd")).hasSize(1);
        assertThat(ports.events("dealloc_pd")).hasSize(1);
        assertThat(ports.events("create_qp")).isEmpty();
        assertThat(ports.violations()).isEmpty();
    }

    @Test
    @DisabledOnOs(value = OS.MAC, disabledReason = "its allocator aligns large blocks, so nothing aborts")
    void keepsWhatItMeasuredBeforeTheLibraryCrashed() throws IOException {
        // The strict simulator aborts at the first misaligned MR: malloc's, or by chance the one before it.
        plugIn(ONE_PORT);
        Machine.Run run = doctor();

        assertThat(ports.violations()).singleElement().asString().startsWith("mr_alignment");
        boolean earlier = run.finding("memory.aligned4k").status() != OK;
        run.expect(earlier ? "memory.aligned4k" : "memory.malloc", WARNING, "crashed with status 134");
        run.expect("memory.aligned16k", OK);
        run.expect("triple.blit", OK);
        run.expect("setup.domain", WARNING, "not freed");
        assertThat(run.status()).isZero();
    }

    @Test
    void endsAHungRegistrationAndLeavesNoProcess() throws IOException {
        plugIn(ONE_PORT);
        ports.inject("hang call=ibv_reg_mr");
        Machine.Run run = doctor("--timeout=5");

        run.expect("memory.shared", BLOCKING, "no answer in 5 s, and was killed");
        run.expect("triple.mr", NOT_MEASURED, "ended in its step memory.shared");
        run.expect("setup.port.rdma_en2", OK);
        assertThat(run.status()).isEqualTo(1);
        long pid = Long.parseLong(ports.events("hang").get(0).replaceAll(".*pid=(\\d+).*", "$1"));
        assertThat(ProcessHandle.of(pid)).isEmpty();
    }

    @Test
    void neverReopensAPortThatHung() throws IOException {
        plugIn(SimulatedPorts.LENIENT + ONE_PORT + "\nport rdma_en3 cable=b ip=10.77.3.1");
        ports.inject("hang call=ibv_open_device port=rdma_en2");
        Machine.Run run = doctor("--timeout=5");

        run.expect("setup.port.rdma_en2", BLOCKING, "no answer", "reboot");
        run.expect("triple.mr", OK, "on rdma_en3");
        assertThat(ports.events("open port=rdma_en2")).hasSize(1);
    }

    @Test
    void withoutAnAddressOrADomainItGivesTheFixesAndStillTestsTheGpu() throws IOException {
        plugIn("port rdma_en4 cable=a");
        ports.inject("null_pd");
        frameworks.play("copied_surface");
        Machine.Run run = doctor();

        run.expect("setup.gids.rdma_en4", BLOCKING, "sudo ifconfig en4 inet 10.77.4.1/30 alias");
        run.expect("setup.domain", BLOCKING, "ibv_alloc_pd", "reboot");
        run.expect("memory.shared", NOT_MEASURED, "no protection domain");
        run.expect("triple.cpu", WARNING, "the IOSurface differs from the mapping");
        assertThat(run.expect("triple.blit", OK).detail()).doesNotContain("IOSurface");
        assertThat(run.report().blocking()).isEqualTo(2);
        assertThat(ports.violations()).isEmpty();
    }

    @Test
    void aGpuThatOnlyClaimsToCopyAndPortsThatAreAllDownBothBlock() throws IOException {
        plugIn("port rdma_en2");
        frameworks.play("blit_copies_nothing nil_surface");
        Machine.Run run = doctor();

        run.expect("triple.blit", BLOCKING, "the GPU did not read");
        run.expect("triple.iosurface", WARNING, "gave no surface");
        run.expect("setup.ports", BLOCKING, "Thunderbolt 5 cable");
        run.expect("triple.mr", NOT_MEASURED, "no RDMA port is active");
        assertThat(ports.events("alloc_pd")).isEmpty();
    }

    @Test
    void survivesACrashInMetalAndOpensOnlyTheNamedDevices() throws IOException {
        plugIn(ONE_PORT + "\nport rdma_en3 cable=b ip=10.77.3.1");
        frameworks.play("buffer_crashes");
        Machine.Run run = doctor("--devices=rdma_en3,rdma_en9");

        run.expect("setup.devices", BLOCKING, "there is no rdma_en9", "rdma_en2, rdma_en3");
        run.expect("triple.mr", OK, "rdma_en3");
        run.expect("triple.metal", BLOCKING, "crashed");
        run.expect("triple.blit", NOT_MEASURED, "triple.metal");
        assertThat(ports.events("open port=rdma_en2")).isEmpty();
    }

    @Test
    void opensNoPortIfItCannotTellWhetherABrokerRuns() throws IOException {
        plugIn(ONE_PORT);
        mac.script("ps", "exit 1");
        Machine.Run run = doctor();

        run.expect("setup.port.rdma_en2", NOT_MEASURED, "ps ended with status 1");
        run.expect("memory.shared", NOT_MEASURED, "ps ended with status 1");
        run.expect("triple.blit", OK);
        assertThat(ports.events("")).isEmpty();
    }

    private void plugIn(String configuration) throws IOException {
        ports = SimulatedPorts.install(mac.folder(), "ports", configuration);
    }

    private Machine.Run doctor(String... more) {
        Stream<String> usual =
                Stream.of("--json", "--library=" + ports.library(), "--framework-root=" + frameworks.root());
        return mac.doctor(Stream.concat(usual, Stream.of(more)).toArray(String[]::new));
    }
}
