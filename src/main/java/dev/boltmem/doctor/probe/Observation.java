package dev.boltmem.doctor.probe;

/** How one step of a probe ended. */
public record Observation(Outcome outcome, String text) {
    public enum Outcome {
        PASSED,
        FAILED,
        /** Not tried; the text says why. */
        SKIPPED,
        /** The probe crashed or hung in this step. */
        FATAL
    }

    public boolean passed() {
        return outcome == Outcome.PASSED;
    }
}
