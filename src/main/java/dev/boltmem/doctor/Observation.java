package dev.boltmem.doctor;

/** How one step of a probe ended. */
record Observation(Outcome outcome, String text) {
    enum Outcome {
        PASSED,
        FAILED,
        /** Not tried; the text says why. */
        SKIPPED,
        /** The probe crashed or hung in this step. */
        FATAL
    }

    boolean passed() {
        return outcome == Outcome.PASSED;
    }
}
