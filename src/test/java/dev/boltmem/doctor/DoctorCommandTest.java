package dev.boltmem.doctor;

import static dev.boltmem.doctor.report.Finding.Status.BLOCKING;
import static dev.boltmem.doctor.report.Finding.Status.INFO;
import static dev.boltmem.doctor.report.Finding.Status.NOT_MEASURED;
import static dev.boltmem.doctor.report.Finding.Status.OK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.doctor.report.Report;
import dev.boltmem.platform.Os;
import dev.boltmem.process.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DoctorCommandTest {
    private Machine machine;

    @BeforeEach
    void buildMachine(@TempDir Path folder) throws IOException {
        machine = new Machine(folder);
    }

    @Test
    void examinesThisMachineAsItIs() throws Exception {
        Path output = machine.folder().resolve("report.json");
        List<String> arguments =
                List.of("--json", "--url=" + machine.environment().get("BOLTMEM_URL"));
        Process doctor = new ProcessBuilder(ChildJvm.command(DoctorCommand.class, List.of(), arguments))
                .redirectOutput(output.toFile())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try {
            assertThat(doctor.waitFor(10, TimeUnit.MINUTES)).isTrue();
        } finally {
            doctor.destroyForcibly();
        }
        Machine.Run run = new Machine.Run(doctor.exitValue(), Files.readString(output), "");

        assertThat(run.status()).isEqualTo(run.report().blocking() == 0 ? 0 : 1);
        assertThat(run.report().sections())
                .extracting(Report.Section::id)
                .containsExactly("memory", "triple", "dmabuf", "setup", "gpus", "peer", "engines");
        assertThat(run.report().sections())
                .allSatisfy(section -> assertThat(section.findings())
                        .isNotEmpty()
                        .allSatisfy(finding -> assertThat(finding.detail()).isNotBlank()));
        run.expect("triple.mapping", OK);
        run.expect("setup.broker", INFO, "no broker answers");
        run.expect("triple.blit", Os.isMac() ? OK : NOT_MEASURED);
        if (!Os.isMac() && run.finding("triple.mr").status() == NOT_MEASURED) {
            assertThat(run.status()).as("Linux needs no RDMA: %s", run.out()).isZero();
        }
    }

    @Test
    void printsEachProblemWithItsFix() {
        machine.environment().put("BOLTMEM_RDMA_LIBRARY", machine.folder() + "/missing.so");
        Machine.Run run = machine.doctor("--peer=studio-2");

        assertThat(run.status()).isEqualTo(1);
        assertThat(run.out())
                .containsPattern("BLOCKING +verbs library +.*missing.so.*\\n +fix: correct --library")
                .containsPattern("not measured +malloc +the verbs library is not usable\\n +published: failed on an M3")
                .containsPattern("BLOCKING +to the peer +no broker answers.*\\n +fix: start the broker")
                .contains("\n6. Transfers with a peer\n", "\n2 blocking problems, ");
    }

    @Test
    void aMacWithoutDevicesIsToldHowToEnableRdma() throws IOException {
        MacSamples.makeHealthy(machine);
        SimulatedPorts none = SimulatedPorts.install(machine.folder(), "ports", "");
        Machine.Run run = machine.doctor("--json", "--library=" + none.library());

        run.expect("setup.devices", BLOCKING, "rdma_ctl enable");
        assertThat(run.report().ok()).isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        "--timeout=0, --timeout must be from 1",
        "--size=lots, --size must be a number",
        "--url=localhost:1, must look like",
        "--url=http://[, must look like",
        "--token=sécret, only printable ASCII",
        "--ca-file=ca.pem, needs an https URL",
        "--pear=x, Unknown option"
    })
    void refusesAMistakeBeforeMeasuringAnything(String argument, String complaint) {
        Machine.Run run = machine.doctor(argument);

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.err()).contains(complaint).doesNotContain("sécret");
        assertThat(run.out()).isEmpty();
    }
}
