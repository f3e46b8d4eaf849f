package dev.boltmem.doctor.probe;

import java.util.Map;
import java.util.Optional;

/** What a probe reported by the time it ended. {@code ending} explains the steps that it never reached. */
public record Observations(Map<String, Observation> byStep, String ending) {
    public Observation of(String step) {
        return byStep.getOrDefault(step, new Observation(Observation.Outcome.SKIPPED, ending));
    }

    public Optional<Observation> fatal() {
        return byStep.values().stream()
                .filter(observation -> observation.outcome() == Observation.Outcome.FATAL)
                .findFirst();
    }
}
