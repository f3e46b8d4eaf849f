package dev.boltmem.common;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MockClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class RateLimitedLogTest {
    @Test
    void neitherRepeatsNorVariationsFloodItAndItSpeaksAgainLater() {
        MockClock clock = new MockClock();
        List<String> lines = new ArrayList<>();
        RateLimitedLog log = new RateLimitedLog(lines::add, clock);

        log.warn("same");
        log.warn("same");
        assertThat(lines).containsExactly("same");

        for (int i = 0; i < 1000; i++) {
            log.warn("other " + i);
        }
        assertThat(lines)
                .hasSize(RateLimitedLog.MAX_LINES + 1)
                .last()
                .asString()
                .contains("left out");

        clock.add(Duration.ofMinutes(RateLimitedLog.PERIOD_MINUTES));
        log.warn("same");
        assertThat(lines).last().isEqualTo("same");
    }
}
