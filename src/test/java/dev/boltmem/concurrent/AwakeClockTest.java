package dev.boltmem.concurrent;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MockClock;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class AwakeClockTest {
    private final MockClock real = new MockClock();
    private final AwakeClock clock = new AwakeClock(real);

    private long awakeMs() {
        return Duration.ofNanos(clock.monotonicTime()).toMillis();
    }

    @Test
    void itKeepsTimeWhileItTicksAndLeavesOutAPauseEvenBeforeTheNextTick() {
        for (int i = 0; i < 10; i++) {
            real.add(Duration.ofMillis(130));
            clock.tick();
        }
        real.add(Duration.ofMillis(7));
        assertThat(awakeMs()).isEqualTo(1307);

        real.add(Duration.ofHours(8));
        assertThat(awakeMs()).isEqualTo(1700);
        clock.tick();
        real.add(Duration.ofMillis(50));
        assertThat(awakeMs()).isEqualTo(1750);
    }
}
