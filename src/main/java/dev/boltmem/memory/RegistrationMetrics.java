package dev.boltmem.memory;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** Counts and times one kind of registration. */
public final class RegistrationMetrics {
    public enum Outcome {
        SUCCEEDED,
        FAILED,
        /** Not tried, as the machine lacks the device. */
        UNAVAILABLE
    }

    private final Map<Outcome, Counter> counts = new EnumMap<>(Outcome.class);
    private final Map<Outcome, Timer> durations = new EnumMap<>(Outcome.class);

    public RegistrationMetrics(MeterRegistry meters, String kind) {
        for (Outcome outcome : Outcome.values()) {
            Tags tags = Tags.of("kind", kind, "outcome", outcome.name().toLowerCase(Locale.ROOT));
            counts.put(
                    outcome,
                    Counter.builder("boltmem.registrations")
                            .description("Slabs registered with a device")
                            .tags(tags)
                            .register(meters));
            durations.put(
                    outcome,
                    Timer.builder("boltmem.registration.duration")
                            .description("Time to register a slab")
                            .tags(tags)
                            .serviceLevelObjectives(LongStream.of(1, 10, 30, 100, 300, 1000, 3000, 10_000)
                                    .mapToObj(Duration::ofMillis)
                                    .toArray(Duration[]::new))
                            .register(meters));
        }
    }

    public void record(Outcome outcome, long durationNanos) {
        requireNonNull(counts.get(outcome)).increment();
        requireNonNull(durations.get(outcome)).record(durationNanos, TimeUnit.NANOSECONDS);
    }
}
