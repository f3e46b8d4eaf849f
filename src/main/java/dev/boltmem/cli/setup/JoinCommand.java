package dev.boltmem.cli.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.cli.terminal.Streams;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import picocli.CommandLine.Command;

@Command(
        description =
                "Set this machine up to join a cluster. It reads the code that `boltmem init` printed from standard input.")
public final class JoinCommand extends SetupCommand {
    private static final int MAX_CHARACTERS = 8192;

    public JoinCommand(Streams streams) {
        super(streams);
    }

    @Override
    void run() throws IOException {
        checkMayWrite();
        if (streams.errIsTerminal) {
            streams.err.println("Paste the join code, and press Return:");
            streams.err.flush();
        }
        JoinCode code = JoinCode.parse(readPaste());
        configure(code.secret(), code.addresses());
    }

    /** Until it has a whole code, or an empty line after some of one. */
    private String readPaste() throws IOException {
        Reader in = new InputStreamReader(streams.in, UTF_8);
        StringBuilder pasted = new StringBuilder();
        for (int next = in.read(); next >= 0 && pasted.length() < MAX_CHARACTERS; next = in.read()) {
            String text = pasted.append((char) next).toString();
            if (next == '\n' && (JoinCode.isIn(text) || (text.contains("boltmem1.") && text.endsWith("\n\n")))) {
                break;
            }
        }
        return pasted.toString();
    }
}
