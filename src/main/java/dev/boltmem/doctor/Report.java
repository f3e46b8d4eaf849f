package dev.boltmem.doctor;

import dev.boltmem.doctor.Finding.Status;
import java.util.List;

/** All that doctor found. Its JSON is the output of {@code --json}. */
record Report(boolean ok, long blocking, long warnings, List<Section> sections) {
    record Section(String id, String title, List<Finding> findings) {}

    static Report of(List<Section> sections) {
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
