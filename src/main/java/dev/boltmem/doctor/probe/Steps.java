package dev.boltmem.doctor.probe;

import dev.boltmem.common.Text;
import dev.boltmem.doctor.probe.Observation.Outcome;
import dev.boltmem.platform.Os;
import java.io.IOException;
import java.io.OutputStream;

/** The child's side of a probe. It announces each step before it runs, so that a crash or a hang has a name. */
public final class Steps {
    /** Starts each of our lines, since a library may print too. The fields after it are kind, step and text. */
    static final String MARK = "boltmem-probe";

    static final String BEGIN = "BEGIN";
    static final String END = "END";

    /** The first step of every probe, so that a shim that cannot load is reported like anything else. */
    public static final String START = "start";

    interface Step {
        /** Returns what was measured. */
        String run() throws IOException;
    }

    /** A step cannot be tried, because something that it needs is missing. */
    static final class Skip extends IOException {
        Skip(String why) {
            super(why);
        }
    }

    private Steps() {}

    static void probe(Runnable steps) {
        boolean started = step(START, () -> {
            Os.forbidCoreDumps();
            Thread orphanWatch = new Thread(Steps::exitWithParent, "boltmem-orphan-watch");
            orphanWatch.setDaemon(true);
            orphanWatch.start();
            return "";
        });
        if (started) {
            steps.run();
            send(END, "", "");
            Os.exitNow(0);
        }
    }

    /** Returns whether it passed. */
    static boolean step(String name, Step step) {
        send(BEGIN, name, "");
        try {
            send(Outcome.PASSED.name(), name, step.run());
            return true;
        } catch (Skip skip) {
            send(Outcome.SKIPPED.name(), name, Text.causeOf(skip));
        } catch (IOException failure) {
            send(Outcome.FAILED.name(), name, Text.causeOf(failure));
        }
        return false;
    }

    private static void send(String kind, String step, String text) {
        System.out.println("\n" + String.join("\t", MARK, kind, step, text.replaceAll("\\p{Cc}+", " ")));
        System.out.flush();
    }

    private static void exitWithParent() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException gone) {
            // The same as the end of the pipe.
        }
        Os.exitNow(1);
    }
}
