package dev.boltmem.config;

import dev.boltmem.common.Problem;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Shows a refused start as its one message, with no stack trace. */
final class StartupProblemAnalyzer extends AbstractFailureAnalyzer<Problem> {
    @Override
    protected FailureAnalysis analyze(Throwable failure, Problem cause) {
        return new FailureAnalysis(cause.detail(), null, cause);
    }
}
