package dev.boltmem.doctor.report;

import dev.boltmem.common.Json;
import dev.boltmem.doctor.report.Report.Section;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;

/** What {@code --report} writes, for its user to pass on. */
public record ReportFile(int version, String boltmem, String java, Report report) {
    private static final int VERSION = 1;

    /** Each key of {@code hidden} is replaced by its value, wherever a program or a library may have quoted it. */
    public static void write(Path file, Report report, Map<String, String> hidden) throws IOException {
        UnaryOperator<String> hide = text -> {
            String safe = text;
            for (Map.Entry<String, String> each : hidden.entrySet()) {
                safe = safe.replace(each.getKey(), each.getValue());
            }
            return safe;
        };
        List<Section> sections = report.sections().stream()
                .map(section -> new Section(
                        section.id(),
                        section.title(),
                        section.findings().stream()
                                .map(each -> each.reworded(hide))
                                .toList()))
                .toList();
        String boltmem =
                Objects.requireNonNullElse(ReportFile.class.getPackage().getImplementationVersion(), "unknown");
        ReportFile contents = new ReportFile(VERSION, boltmem, Runtime.version().toString(), Report.of(sections));
        Files.writeString(file, Json.MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(contents) + "\n");
    }
}
