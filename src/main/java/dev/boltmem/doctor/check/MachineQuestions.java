package dev.boltmem.doctor.check;

import dev.boltmem.common.Json;
import dev.boltmem.common.Text;
import dev.boltmem.doctor.probe.ChecksumProbe;
import dev.boltmem.doctor.probe.Observation;
import dev.boltmem.doctor.probe.ProbeRunner;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Status;
import dev.boltmem.doctor.report.Finding.Topic;
import dev.boltmem.process.Tools;
import java.io.IOException;
import java.util.List;
import tools.jackson.core.JacksonException;

/** The open questions that one machine can answer: the checksum's rate, and whether MLX shares a slab. */
public record MachineQuestions(Settings settings, Tools tools, ProbeRunner probes) {
    private static final String MLX_CHECK = "boltmem._mlx_check";

    public List<Finding> ask() {
        return List.of(
                checksum(),
                mlx(new Topic("open.mlx", "MLX shares a slab"), "open"),
                mlx(new Topic("open.mlxSealed", "MLX shares a sealed slab"), "sealed"));
    }

    private Finding checksum() {
        Observation seen = probes.run(ChecksumProbe.class, List.of()).of(ChecksumProbe.CHECKSUM);
        return RegistrationFindings.judge(
                seen, new Topic("open.checksum", "CRC32C"), Status.WARNING, "report it, with this file");
    }

    private Finding mlx(Topic topic, String kind) {
        try {
            tools.run(settings.python(), "-c", "import " + MLX_CHECK);
        } catch (IOException absent) {
            return topic.notMeasured(settings.python() + " is missing, or lacks this release's boltmem package;"
                    + " name your engine's Python with --python");
        }
        String fix = "update mlx, or else pass copy=True and report it, with this file";
        try {
            String answer = tools.run(settings.clientEnvironment(), settings.python(), "-m", MLX_CHECK, kind);
            return RegistrationFindings.judge(
                    Json.MAPPER.readValue(answer, Observation.class), topic, Status.WARNING, fix);
        } catch (IOException | JacksonException crashed) {
            return topic.warning(Text.causeOf(crashed), fix);
        }
    }
}
