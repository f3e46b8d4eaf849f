package dev.boltmem.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.Programs;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;

/** Runs a command in this JVM. */
public final class InProcess {
    private InProcess() {}

    public static Programs.Result run(String... arguments) {
        return run(new byte[0], false, arguments);
    }

    static Programs.Result run(byte[] input, boolean terminal, String... arguments) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        int code = Cli.run(new Streams(new ByteArrayInputStream(input), out, err, terminal), null, arguments);
        return new Programs.Result(code, out.toString(UTF_8), err.toString(UTF_8));
    }
}
