package dev.boltmem.doctor.report;

import dev.boltmem.doctor.report.Finding.Status;
import java.util.List;

/** All that doctor found. Its JSON is the output of {@code --json}. */
public record Report(boolean ok, long blocking, long warnings, List<Section> sections) {
    public record Section(String id, String title, List<Finding> findings) {}

    public static Report of(List<Section> sections) {
        long blocking = count(sections, Status.BLOCKING);
        return new Report(blocking == 0, blocking, count(sections, Status.WARNING), sections);
    }

    private static long count(List<Section> sections, Status status) {
        return sections.stream()
                .flatMap(section -> section.findings().stream())
                .filter(finding -> finding.status() == status)
                .count();
    }
}
