package dev.boltmem.doctor.report;

import dev.boltmem.client.Printable;
import java.io.PrintWriter;
import org.jspecify.annotations.Nullable;

/** Prints a report for a person. */
public final class TextReport {
    private static final String ROW = "  %-13s %-27s %s%n";

    private TextReport() {}

    public static void print(Report report, PrintWriter out) {
        int number = 0;
        for (Report.Section section : report.sections()) {
            out.printf("%d. %s%n", ++number, section.title());
            for (Finding finding : section.findings()) {
                out.printf(ROW, label(finding.status()), printable(finding.name()), printable(finding.detail()));
                printBelow(out, "published: ", finding.published());
                printBelow(out, "fix: ", finding.fix());
            }
            out.println();
        }
        out.printf("%s, %s.%n", count(report.blocking(), "blocking problem"), count(report.warnings(), "warning"));
    }

    private static void printBelow(PrintWriter out, String label, @Nullable String text) {
        if (text != null) {
            out.printf(ROW, "", "", label + printable(text));
        }
    }

    private static String label(Finding.Status status) {
        return switch (status) {
            case OK -> "ok";
            case INFO -> "info";
            case WARNING -> "WARNING";
            case BLOCKING -> "BLOCKING";
            case NOT_MEASURED -> "not measured";
        };
    }

    /** Much of the text comes from other programs, and must not forge a line or a colour. */
    private static String printable(String text) {
        return Printable.of(text.replaceAll("\\p{Cc}+", " "));
    }

    private static String count(long number, String noun) {
        return (number == 0 ? "no" : number) + " " + noun + (number == 1 ? "" : "s");
    }
}
