package dev.boltmem.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs the system's own programs, found on PATH, with a deadline. */
public final class Tools {
    private static final int MAX_OUTPUT_BYTES = 16 << 20;

    private final String searchPath;
    private final Duration timeout;

    public Tools(String searchPath, Duration timeout) {
        this.searchPath = searchPath;
        this.timeout = timeout;
    }

    public boolean has(String name) {
        return find(name).isPresent();
    }

    /** Returns its standard output, or fails with a message that names it. */
    public String run(String name, String... arguments) throws IOException {
        return run(Map.of(), name, arguments);
    }

    /** With these variables added. */
    public String run(Map<String, String> environment, String name, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(arguments));
        command.add(
                0,
                find(name)
                        .orElseThrow(() ->
                                new IOException(name + (name.contains("/") ? " is not a program" : " is not on PATH")))
                        .toString());
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().putAll(environment);
        Process process = builder.start();
        FutureTask<byte[]> output =
                new FutureTask<>(() -> process.getInputStream().readNBytes(MAX_OUTPUT_BYTES));
        FutureTask<byte[]> errors =
                new FutureTask<>(() -> process.getErrorStream().readNBytes(MAX_OUTPUT_BYTES));
        Threads.start("tool-output", output);
        Threads.start("tool-errors", errors);
        try {
            process.getOutputStream().close();
            if (!process.waitFor(timeout.toMillis(), TimeUnit.MILLISECONDS)) {
                throw new TimeoutException();
            }
            if (process.exitValue() != 0) {
                String complaint = (textOf(errors) + textOf(output)).strip();
                throw new IOException(
                        name + " ended with status " + process.exitValue() + ": " + Text.quote(complaint));
            }
            return textOf(output);
        } catch (TimeoutException late) {
            throw new IOException(name + " gave no answer in " + timeout.toSeconds() + " s", late);
        } catch (ExecutionException unread) {
            throw new IOException("the output of " + name + " could not be read", unread);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
            throw new IOException(name + " was interrupted", closing);
        } finally {
            process.destroyForcibly();
        }
    }

    private String textOf(FutureTask<byte[]> stream) throws InterruptedException, ExecutionException, TimeoutException {
        return new String(stream.get(timeout.toMillis(), TimeUnit.MILLISECONDS), UTF_8);
    }

    private Optional<Path> find(String name) {
        return Arrays.stream(searchPath.split(":", -1))
                .filter(folder -> !folder.isEmpty())
                .map(folder -> Path.of(name.contains("/") ? "" : folder, name))
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst();
    }
}
