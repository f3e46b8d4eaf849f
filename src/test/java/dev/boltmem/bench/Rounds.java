package dev.boltmem.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.function.LongSupplier;

/** The Java end of bench/harness/java_rounds.py: each line of input asks for one round, and gets its nanoseconds. */
public final class Rounds {
    private final PrintStream answers = System.out;

    /** From here on, all other output goes to standard error. */
    public Rounds() {
        System.setOut(System.err);
    }

    /** Returns when the input ends. */
    public void serve(LongSupplier round) throws IOException {
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        while (requests.readLine() != null) {
            answers.println(round.getAsLong());
        }
    }
}
