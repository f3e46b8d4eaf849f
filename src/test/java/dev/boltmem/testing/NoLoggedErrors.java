package dev.boltmem.testing;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails any test during which a broker logged an error, as that always means a bug. */
public final class NoLoggedErrors implements AfterEachCallback {
    @Override
    public void afterEach(ExtensionContext context) {
        check();
    }

    /** Looks at what was logged since the last check. */
    public static void check() {
        List<String> errors = LoggedEvents.EVENTS.stream()
                .filter(event -> event.getLevel().equals(Level.ERROR))
                // How Spring shows a refused start, which some tests ask for.
                .filter(event -> !event.getLoggerName().endsWith("LoggingFailureAnalysisReporter"))
                .map(event -> event.getFormattedMessage()
                        + (event.getThrowableProxy() == null
                                ? ""
                                : ": " + event.getThrowableProxy().getMessage()))
                .toList();
        LoggedEvents.EVENTS.clear();
        assertThat(errors).as("errors in the log").isEmpty();
    }
}
