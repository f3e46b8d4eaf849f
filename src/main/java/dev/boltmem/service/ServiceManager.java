package dev.boltmem.service;

import java.io.IOException;
import java.nio.file.Path;

/** The part of the system that starts the broker at boot, and again when it ends. */
public interface ServiceManager {
    Path jobFile();

    /** The text of the job's file. */
    String describe(Job job);

    /** Makes what the job needs besides its file. */
    void prepare(Job job) throws IOException;

    /** Runs what the file describes, now and at each boot. */
    void start() throws IOException;

    /** Returns once the job has ended. It need not be running. */
    void stop() throws IOException;

    default void restart() throws IOException {
        stop();
        start();
    }

    /** The command that shows the broker's log. */
    String logCommand();

    /** What its installer should know of a job that runs, after a space; or nothing. */
    default String advice(Job job) {
        return "";
    }
}
