package dev.boltmem.cli.terminal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.Printable;
import java.io.Console;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;

/** A command's input and outputs. */
public final class Streams {
    public final InputStream in;
    /** Standard output, for a region's bytes. */
    public final OutputStream bytesOut;

    public final PrintWriter out;
    public final PrintWriter err;
    public final boolean errIsTerminal;

    public Streams(InputStream in, OutputStream out, OutputStream err, boolean errIsTerminal) {
        this.in = in;
        this.bytesOut = out;
        this.out = new PrintWriter(out, false, UTF_8);
        this.err = new PrintWriter(err, true, UTF_8);
        this.errIsTerminal = errIsTerminal;
    }

    public static Streams standard() {
        // Java can only tell whether input and output are both a terminal, so the launcher says what it sees.
        String told = System.getProperty("boltmem.terminal");
        return new Streams(
                System.in,
                new FileOutputStream(FileDescriptor.out),
                System.err,
                told == null ? hasTerminal() : Boolean.parseBoolean(told));
    }

    @SuppressWarnings("SystemConsoleNull") // Newer versions are asked below.
    private static boolean hasTerminal() {
        Console console = System.console();
        try {
            // From Java 22 there can be a console without a terminal.
            return console != null
                    && (Runtime.version().feature() < 22
                            || (Boolean) Console.class.getMethod("isTerminal").invoke(console));
        } catch (ReflectiveOperationException unknown) {
            return false;
        }
    }

    /** Prints one line, in which nothing can act on the terminal. */
    public void say(String line) {
        out.println(Printable.of(line));
    }

    public void complain(String message) {
        err.println("boltmem: " + Printable.of(message));
    }

    /** Returns whether all of standard output could be written. */
    public boolean flush() {
        return !out.checkError();
    }
}
