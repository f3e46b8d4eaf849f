package dev.boltmem.config;

import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;

/** Gives only the place of a mistake in a YAML file. The parser would quote the line, which may hold a secret. */
final class BadYamlAnalyzer extends AbstractFailureAnalyzer<MarkedYAMLException> {
    @Override
    protected FailureAnalysis analyze(Throwable failure, MarkedYAMLException cause) {
        Mark mark = cause.getProblemMark();
        String place = mark == null ? "" : " at line " + (mark.getLine() + 1) + ", column " + (mark.getColumn() + 1);
        return new FailureAnalysis(
                "The configuration file is not valid YAML" + place
                        + ". The line is not shown, as it may hold a secret.",
                "Check the indentation, give each key once, and put values with symbols in quotes.",
                // Debug logging prints this, so it is not the real cause.
                new IllegalArgumentException("not valid YAML" + place));
    }
}
