package dev.boltmem.doctor;

import static dev.boltmem.doctor.report.Finding.Status.INFO;
import static dev.boltmem.doctor.report.Finding.Status.NOT_MEASURED;
import static dev.boltmem.doctor.report.Finding.Status.OK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.platform.Os;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Needs a real verbs device with an active port, such as Soft-RoCE. */
@Tag("rdma")
class DoctorOnVerbsTest {
    @Test
    void registersMemoryWithTheKernelAndMovesBytesThroughTheKey(@TempDir Path folder) throws IOException {
        Machine.Run run = new Machine(folder).doctor("--json", "--timeout=120");

        assertThat(run.status()).as(run.out()).isZero();
        run.expect("memory.shared", OK);
        run.expect("memory.mmap", OK);
        assertThat(run.expect("triple.mr", OK).detail()).matches("lkey \\d+, rkey \\d+ on \\w+");
        run.expect("triple.device", Os.isMac() ? NOT_MEASURED : OK);
        assertThat(run.finding("dmabuf.ibv_reg_dmabuf_mr").detail()).isEqualTo("exported");
        run.expect("dmabuf.call", INFO, "ibv_reg_dmabuf_mr: ");
        run.expect("setup.domain", OK, "freed");
    }
}
