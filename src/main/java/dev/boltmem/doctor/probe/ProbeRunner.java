package dev.boltmem.doctor.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.doctor.probe.Observation.Outcome;
import dev.boltmem.process.ChildJvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Runs a probe in a JVM of its own, and keeps what it reported if it crashes or hangs. */
public final class ProbeRunner {
    /** Starting a JVM is no step of the probe, and takes long on a busy machine. */
    private static final Duration START_ALLOWANCE = Duration.ofSeconds(60);

    private final Duration stepTimeout;

    public ProbeRunner(Duration stepTimeout) {
        this.stepTimeout = stepTimeout;
    }

    public Observations run(Class<?> probe, List<String> arguments) {
        // The quick compiler starts sooner, but a rate needs the one that the broker uses.
        String compiler = "-XX:TieredStopAtLevel=" + (probe.equals(ChecksumProbe.class) ? 4 : 1);
        List<String> options = List.of(compiler, "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8");
        Process child;
        try {
            child = new ProcessBuilder(ChildJvm.command(probe, options, arguments))
                    .redirectErrorStream(true)
                    .start();
        } catch (IOException failure) {
            return new Transcript().cutShort("could not start: " + Text.causeOf(failure));
        }
        try {
            return follow(child);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
            return new Transcript().cutShort("was interrupted");
        } finally {
            child.destroyForcibly();
        }
    }

    private Observations follow(Process child) throws InterruptedException {
        BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>();
        Threads.start("probe-output", () -> readLines(child, lines));
        Transcript transcript = new Transcript();
        long deadlineNanos =
                System.nanoTime() + START_ALLOWANCE.plus(stepTimeout).toNanos();
        while (true) {
            long left = deadlineNanos - System.nanoTime();
            Optional<String> line = left > 0 ? lines.poll(left, TimeUnit.NANOSECONDS) : null;
            if (line == null) {
                return transcript.cutShort("gave no answer in " + stepTimeout.toSeconds() + " s" + kill(child));
            }
            if (line.isEmpty()) {
                // The port is free only once the process has gone.
                if (!child.waitFor(stepTimeout.toMillis(), TimeUnit.MILLISECONDS)) {
                    return transcript.cutShort("did not exit" + kill(child));
                }
                return transcript.afterExit(child.exitValue());
            }
            if (transcript.add(line.get()) && transcript.hasStarted()) {
                deadlineNanos = System.nanoTime() + stepTimeout.toNanos();
            }
        }
    }

    private String kill(Process child) throws InterruptedException {
        return child.destroyForcibly().waitFor(stepTimeout.toMillis(), TimeUnit.MILLISECONDS)
                ? ", and was killed"
                : ", and cannot be killed (pid " + child.pid() + ")";
    }

    private static void readLines(Process child, BlockingQueue<Optional<String>> lines) {
        try (BufferedReader output = child.inputReader(UTF_8)) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                lines.add(Optional.of(line));
            }
        } catch (IOException killed) {
            // The same as the end of its output.
        }
        lines.add(Optional.empty());
    }

    private static final class Transcript {
        private final Map<String, Observation> byStep = new HashMap<>();
        private String current = Steps.START;
        private String lastWords = "";
        private boolean ended;

        /** Returns whether the line was the probe's own. */
        boolean add(String line) {
            String[] fields = line.split("\t", 4);
            if (fields.length < 4 || !fields[0].equals(Steps.MARK)) {
                // Indented lines are a stack trace's frames.
                lastWords = line.isBlank() || line.startsWith("\t") ? lastWords : line;
                return false;
            }
            lastWords = "";
            switch (fields[1]) {
                case Steps.BEGIN -> current = fields[2];
                case Steps.END -> ended = true;
                default -> byStep.put(fields[2], new Observation(Outcome.valueOf(fields[1]), fields[3]));
            }
            return true;
        }

        boolean hasStarted() {
            return byStep.containsKey(Steps.START);
        }

        Observations afterExit(int status) {
            return ended
                    ? new Observations(byStep, "the probe had no need of this step")
                    : cutShort("crashed with status " + status
                            + (lastWords.isEmpty() ? "" : ", after printing " + Text.quote(lastWords)));
        }

        Observations cutShort(String how) {
            byStep.put(current, new Observation(Outcome.FATAL, "the probe " + how));
            return new Observations(byStep, "the probe had ended in its step " + current);
        }
    }
}
