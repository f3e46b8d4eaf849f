package dev.boltmem.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.concurrent.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;

/** Runs a program to its end. */
public final class Shell {
    private Shell() {}

    /** Returns what it printed, and fails unless it exited with 0. */
    public static String run(String... command) {
        Path folder = TempFolders.create();
        try {
            Process process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(folder.resolve("output").toFile())
                    .start();
            boolean ended = Threads.awaitEnd(process.onExit(), Eventually.PATIENCE.toMillis());
            process.destroyForcibly();
            String output = TempFolders.read(folder.resolve("output"));
            assertThat(ended && process.exitValue() == 0)
                    .as("%s printed: %s", List.of(command), output)
                    .isTrue();
            return output;
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        } finally {
            TempFolders.delete(folder);
        }
    }

    public static void signal(String name, long pid) {
        run("sh", "-c", "kill -" + name + " " + pid);
    }
}
