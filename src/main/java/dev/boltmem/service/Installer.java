package dev.boltmem.service;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipalNotFoundException;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Puts a job in place and sees its broker serve, or else puts back the job that was there. */
public final class Installer {
    /** A variable of the job, as {@code HOST:PORT}. Only a later {@link #restart} reads it. */
    public static final String REST_ADDRESS = "REST_ADDRESS";

    private static final Pattern RECORDED_ADDRESS =
            Pattern.compile(REST_ADDRESS + "(?:=|</key><string>)([0-9a-f.:]+):(\\d{1,5})[\"<]");
    private static final int CONNECT_TIMEOUT_MS = 1000;

    private final ServiceManager manager;
    private final Duration startTimeout;

    public Installer(ServiceManager manager, Duration startTimeout) {
        this.manager = manager;
        this.startTimeout = startTimeout;
    }

    /** {@code rest} is where the job's broker will listen. */
    public void install(Job job, InetSocketAddress rest) throws IOException {
        checkUser(job.user());
        String text = manager.describe(job);
        checkWritable();
        String earlier = Files.exists(manager.jobFile()) ? Files.readString(manager.jobFile()) : null;
        if (earlier != null) {
            manager.stop();
        }
        try {
            if (listens(rest)) {
                throw new IOException("port " + rest.getPort() + " is taken. Stop what has it, or set --server.port");
            }
            manager.prepare(job);
            write(text);
            manager.start();
            awaitListening(rest);
        } catch (IOException failure) {
            throw new IOException(Text.sentence(Text.causeOf(failure)) + " " + putBack(earlier), failure);
        }
    }

    /** Runs whatever jar the job's launcher finds now, and returns the port once it serves. */
    public int restart() throws IOException {
        if (!Files.exists(manager.jobFile())) {
            throw new IOException("it is not installed. Run `boltmem service install`");
        }
        Matcher rest = RECORDED_ADDRESS.matcher(Files.readString(manager.jobFile()));
        if (!rest.find()) {
            throw new IOException(
                    "an earlier release wrote it, and it keeps no regions. Run `boltmem service install` once more, with the same settings");
        }
        checkWritable();
        manager.restart();
        int port = Integer.parseInt(rest.group(2));
        awaitListening(new InetSocketAddress(rest.group(1), port));
        return port;
    }

    /** Returns whether there was a job. */
    public boolean uninstall() throws IOException {
        if (!Files.exists(manager.jobFile())) {
            return false;
        }
        checkWritable();
        manager.stop();
        Files.delete(manager.jobFile());
        return true;
    }

    private void checkUser(String user) throws IOException {
        try {
            manager.jobFile().getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(user);
        } catch (UserPrincipalNotFoundException unknown) {
            throw Problem.invalid("This machine has no user %s.", Text.quote(user));
        }
    }

    private void checkWritable() throws IOException {
        Path folder = manager.jobFile().resolveSibling(".").normalize();
        if (!Files.isDirectory(folder)) {
            throw new IOException(folder + " is missing. For another system's file, add --print");
        }
        if (!Files.isWritable(folder)) {
            throw new IOException("only root can change " + folder + ". Run this with sudo");
        }
    }

    private void write(String text) throws IOException {
        Path partial = Files.writeString(manager.jobFile().resolveSibling(".boltmem.partial"), text);
        // Whatever the umask: launchd refuses a file that others can write.
        Files.setPosixFilePermissions(partial, PosixFilePermissions.fromString("rw-r--r--"));
        Files.move(partial, manager.jobFile(), StandardCopyOption.ATOMIC_MOVE);
    }

    private void awaitListening(InetSocketAddress rest) throws IOException {
        long deadlineNanos = System.nanoTime() + startTimeout.toNanos();
        while (!listens(rest)) {
            if (System.nanoTime() - deadlineNanos > 0 || !Threads.sleep(200)) {
                throw new IOException("the broker did not open port %d within %d s. `%s` says why"
                        .formatted(rest.getPort(), startTimeout.toSeconds(), manager.logCommand()));
            }
        }
    }

    private static boolean listens(InetSocketAddress rest) {
        InetAddress address =
                rest.getAddress().isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : rest.getAddress();
        try (Socket probe = new Socket()) {
            probe.connect(new InetSocketAddress(address, rest.getPort()), CONNECT_TIMEOUT_MS);
            return true;
        } catch (IOException closed) {
            return false;
        }
    }

    /** Returns a sentence that says what is installed now. */
    private String putBack(@Nullable String earlier) {
        try {
            if (Files.exists(manager.jobFile())) {
                try {
                    manager.stop();
                } finally {
                    Files.delete(manager.jobFile());
                    if (earlier != null) {
                        write(earlier);
                    }
                }
            }
            if (earlier == null) {
                return "Nothing is installed.";
            }
            manager.start();
            return "The earlier job is back.";
        } catch (IOException failure) {
            return (earlier == null ? "The job's file is removed" : "The earlier job's file is back") + ", but "
                    + Text.sentence(Text.causeOf(failure));
        }
    }
}
