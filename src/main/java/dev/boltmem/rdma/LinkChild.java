package dev.boltmem.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.process.ChildJvm;
import dev.boltmem.rdma.process.LinkProcess;
import dev.boltmem.rdma.process.LinkProtocol;
import dev.boltmem.rdma.process.LinkSettings;
import dev.boltmem.wire.Op;
import dev.boltmem.wire.Rpc;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One run of a port's link process, as the broker sees it. */
final class LinkChild {
    private static final Logger LOG = LoggerFactory.getLogger(LinkChild.class);
    private static final int ACCEPT_STEP_MS = 100;

    final String device;
    final long generation;
    final Rpc rpc;
    private final Process process;
    private final Timers timers;
    private final CompletableFuture<?> reaped;
    private final AtomicReference<LinkProtocol.@Nullable Exit> exit = new AtomicReference<>();
    private volatile long teardownTimeoutMs;
    private volatile long registeredBytes;

    LinkChild(String device, long generation, Process process, NativeSocket socket, Timers timers) {
        this.device = device;
        this.generation = generation;
        this.process = process;
        reaped = process.onExit();
        rpc = new Rpc(socket, "The link process of " + device, Code.LINK_FAILED, timers);
        this.timers = timers;
    }

    void noteRegistered(long bytes) {
        registeredBytes = bytes;
    }

    /** It has said that it is leaving, and is killed only if that takes too long. */
    void onExit(LinkProtocol.Exit words, LinkSettings settings) {
        exit.compareAndSet(null, words);
        teardownTimeoutMs = settings.teardownTimeoutMs(registeredBytes);
        timers.deadline(reaped, teardownTimeoutMs, () -> kill(words.reason(), words.fault()));
    }

    private boolean isLeaving() {
        return teardownTimeoutMs > 0;
    }

    /** Whether it still reads what it is sent. */
    boolean isServing() {
        return !isLeaving() && !rpc.ended().isDone();
    }

    /** Call once its socket has ended. Returns false if it is stuck in the kernel. */
    boolean awaitGone() {
        return Threads.awaitEnd(reaped, teardownTimeoutMs + LinkSettings.exitTimeoutMs(registeredBytes));
    }

    /** Starts the process, with its output going to the log. It ends by itself when its standard input closes. */
    static Process spawn(String device, Path socket) throws IOException {
        Process process = new ProcessBuilder(ChildJvm.command(LinkProcess.class, List.of(), List.of(socket.toString())))
                .redirectErrorStream(true)
                .start();
        Threads.start("link-log-" + device, () -> {
            try (BufferedReader output = process.inputReader(UTF_8)) {
                for (String line = output.readLine(); line != null; line = output.readLine()) {
                    LOG.warn("Link process of {}: {}", device, line);
                }
            } catch (IOException ended) {
                LOG.debug("The output of the link process of {} ended", device, ended);
            }
        });
        return process;
    }

    static NativeSocket awaitConnection(Process process, NativeListener listener, long timeoutMs) throws IOException {
        for (long waited = 0; waited < timeoutMs && process.isAlive(); waited += ACCEPT_STEP_MS) {
            NativeSocket socket = listener.accept(ACCEPT_STEP_MS);
            if (socket != null) {
                return socket;
            }
        }
        throw new IOException(
                process.isAlive()
                        ? "it did not start within " + timeoutMs + " ms (boltmem.rdma.start-timeout)"
                        : "it ended with status " + process.exitValue() + "; the broker's log has its output");
    }

    long pid() {
        return process.pid();
    }

    /** Completes when the process is truly gone, and so can touch no memory. */
    CompletableFuture<?> reaped() {
        return reaped;
    }

    void kill(String reason, boolean fault) {
        exit.compareAndSet(null, new LinkProtocol.Exit(reason, fault));
        process.toHandle().destroyForcibly();
        rpc.close(reason);
    }

    /** Makes sure that the process ends, once its socket has, and says why it did. */
    LinkProtocol.Exit finish(Problem socketEnd) {
        if (isLeaving()) {
            return requireNonNull(exit.get());
        }
        // A moment to end by itself, so that a crash is told from a hang.
        boolean endedAlone = exit.get() != null || Threads.awaitEnd(reaped, 500);
        String who = "The link process of " + device;
        if (!endedAlone) {
            kill(who + " stopped answering, probably inside a verbs call. " + socketEnd.detail(), true);
        } else if (reaped.isDone()) {
            kill(who + " crashed, with status " + process.exitValue() + ". A pulled cable can do that.", true);
        }
        process.toHandle().destroyForcibly();
        return requireNonNull(exit.get());
    }

    /** Completes once the process has done this, or is gone. One that does not answer is killed. */
    <Q> CompletableFuture<Void> ensure(Op<Q, ?> op, Q request, long timeoutMs) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Futures.then(rpc.call(op, request, timeoutMs), answered -> done.complete(null), problem -> {
            if (isServing()) {
                kill(problem.detail(), true);
            }
            Futures.onEnd(reaped, () -> done.complete(null));
        });
        return done;
    }
}
