package dev.boltmem.cli.cluster;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Version;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.common.Sizes;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.restart.keeper.KeeperStatus;
import dev.boltmem.worker.SocketFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** It signals the process behind the socket, so only that process's user and root can stop a broker. */
@Command(
        mixinStandardHelpOptions = true,
        versionProvider = Version.class,
        description = {
            "Stop this machine's broker.",
            "A service starts it again; use `boltmem service uninstall` for that."
        })
public final class StopCommand implements Callable<Integer> {
    private static final int CONNECT_MS = 10_000;
    private static final int STOP_SECONDS = 30;

    private final Streams streams;

    @Option(names = "--release", description = "Also free the regions that a keeper holds for the next broker.")
    boolean release;

    @Option(
            names = "--socket",
            paramLabel = "PATH",
            description = "The broker's socket. Default: BOLTMEM_SOCKET, or the usual one for the port of BOLTMEM_URL.")
    @Nullable
    Path socket;

    public StopCommand(Streams streams) {
        this.streams = streams;
    }

    @Override
    public Integer call() {
        try {
            return stop(socket != null ? socket : SocketFile.expectedFor(System.getenv("BOLTMEM_URL"))).number;
        } catch (IOException failure) {
            streams.complain(String.valueOf(
                    CommandFailure.cannot("stop the broker", failure).getMessage()));
            return ExitCode.FAILURE.number;
        }
    }

    private ExitCode stop(Path path) throws IOException {
        ProcessHandle broker = SocketFile.isListening(path) ? processAt(path) : null;
        // First, or a service's next broker could take over in between.
        Optional<KeeperStatus> released = release ? KeeperStatus.release(path) : Optional.empty();
        if (broker != null) {
            if (!broker.destroy()) {
                throw new IOException("only its own user or root may signal process " + broker.pid());
            }
            awaitExit(broker);
            streams.say("Stopped the broker, process " + broker.pid() + ".");
        }
        if (released.isPresent()) {
            Optional<ProcessHandle> keeper = ProcessHandle.of(released.get().pid());
            if (keeper.isPresent()) {
                awaitExit(keeper.get());
            }
            streams.say("Released " + Sizes.format(released.get().bytes())
                    + ". What workers still map is freed when they let go.");
            return ExitCode.SUCCESS;
        }
        // The keeper learns of the end only when the kernel has closed the broker's files.
        await(
                "The keeper still has a broker",
                () -> KeeperStatus.ask(path).map(KeeperStatus::isWaiting).orElse(true));
        KeeperStatus.ask(path).filter(KeeperStatus::isWaiting).ifPresent(keeper -> streams.say(keeper.describe()));
        if (broker == null) {
            streams.complain("No broker listens on " + path + ". If it has another socket, pass --socket.");
        }
        return broker == null ? ExitCode.UNREACHABLE : ExitCode.SUCCESS;
    }

    private static ProcessHandle processAt(Path path) throws IOException {
        try (NativeSocket connection = NativeSocket.connect(path, CONNECT_MS)) {
            long pid = connection.credentials().pid();
            return ProcessHandle.of(pid)
                    .filter(found -> pid > 0)
                    .orElseThrow(() -> new IOException("its process is in another container. Stop it from there"));
        }
    }

    /** A process that has exited has no command, even while its parent has not yet collected it. */
    private static void awaitExit(ProcessHandle process) throws IOException {
        await(
                "Process " + process.pid() + " still runs",
                () -> !process.isAlive() || process.info().command().isEmpty());
    }

    private interface Condition {
        boolean holds() throws IOException;
    }

    private static void await(String complaint, Condition condition) throws IOException {
        for (int ticks = 0; !condition.holds(); ticks++) {
            if (ticks > 50 * STOP_SECONDS || !Threads.sleep(20)) {
                throw new IOException(complaint + " after " + STOP_SECONDS + " s");
            }
        }
    }
}
