package dev.boltmem.rdma;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.memory.RegistrationMetrics;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.rdma.process.Gids;
import dev.boltmem.rdma.process.LinkProtocol;
import dev.boltmem.rdma.process.LinkSettings;
import dev.boltmem.wire.Message;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.MeterRegistry;
import io.swagger.v3.oas.annotations.media.Schema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One RDMA port: keeps a link process running on it, one at a time, within a budget of attempts. */
public final class Port {
    /** What {@code GET /devices} shows, and what peers are told. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @Schema(name = "VerbsDevice")
    public record View(
            String device,

            @Schema(allowableValues = {"starting", "ready", "down", "noAddress", "restarting", "rebootNeeded"})
            String state,

            @Nullable String reason,
            long generation,
            long restarts,
            @Nullable Long pid,
            @Nullable Boolean thunderbolt,
            @Nullable String gid,
            @Nullable Integer gidIndex,
            @Nullable Integer lid,
            @Nullable Integer mtu,
            long mrs,
            long maxMrs,
            @Nullable Long maxQueuePairs) {}

    /** A link process that is running, with its last report. */
    record Running(LinkChild child, ChannelRouter channels, LinkProtocol.Status status) {}

    private record Outage(String state, String reason) {}

    private static final Logger LOG = LoggerFactory.getLogger(Port.class);
    private static final long FIRST_BACK_OFF_MS = 100;
    private static final long MAX_BACK_OFF_MS = 10_000;

    /** A link that has been up for this long has proved the port, and earlier failures are forgiven. */
    private static final long PROVEN_SECONDS = 30;

    final String device;
    final PortKeys keys;
    final PortMetrics metrics;
    private final RdmaSettings settings;
    private final Consumer<ProcessHandle> onStart;
    private final Timers timers;
    private final Clock clock;
    private final CompletableFuture<Void> settled = new CompletableFuture<>();
    private final Thread supervisor;
    private volatile @Nullable Running running;
    private volatile @Nullable Process process;
    private volatile Outage outage;
    private volatile long generation;
    private volatile boolean thunderbolt;
    private volatile boolean closed;
    private int failures;

    Port(
            String device,
            RdmaSettings settings,
            Collection<Slab> slabs,
            RegistrationMetrics registrations,
            Consumer<ProcessHandle> onStart,
            Timers timers,
            MeterRegistry meters) {
        this.device = device;
        this.onStart = onStart;
        this.settings = settings;
        this.timers = timers;
        this.clock = timers.clock();
        keys = new PortKeys(registrations, hangTimeoutMs());
        for (Slab slab : slabs) {
            // There is no link process yet to wait for.
            var unused = keys.addSlab(slab);
        }
        outage = new Outage("starting", "The link process of " + device + " is starting.");
        metrics = new PortMetrics(meters, device, () -> view().mrs(), () -> view().maxMrs());
        supervisor = Threads.start("link-" + device, this::supervise);
    }

    private long hangTimeoutMs() {
        return 3 * settings.link().stallTimeoutMs();
    }

    /** Completes when the first link process has reported on the port, or has failed. */
    CompletableFuture<Void> settled() {
        return settled;
    }

    @Nullable
    Running running() {
        return running;
    }

    @Nullable
    Running ready() {
        Running now = running;
        return now != null && now.status().state() == LinkProtocol.PortState.READY ? now : null;
    }

    private void supervise() {
        for (long attempt = 1; !closed; attempt++) {
            generation = attempt;
            LinkProtocol.Exit exit = runOnce();
            failures += exit.fault() ? 1 : 0;
            boolean givenUp = failures >= settings.maxAttempts();
            outage = givenUp ? exhausted(exit) : new Outage("restarting", exit.reason());
            settled.complete(null);
            if (closed) {
                return;
            }
            LOG.warn("{} is {}. {}", device, outage.state(), outage.reason());
            long backOffMs = Math.min(MAX_BACK_OFF_MS, FIRST_BACK_OFF_MS << Math.min(failures, 16));
            if (givenUp || !awaitReaped(exit) || !Threads.sleep(backOffMs)) {
                return;
            }
            metrics.restarts.increment();
        }
    }

    private Outage exhausted(LinkProtocol.Exit last) {
        return new Outage(
                "rebootNeeded",
                device + " failed " + failures + " times in a row, and more tries could wedge it. The last time: "
                        + last.reason() + " Mend the cause and restart the broker; if that does not help, reboot.");
    }

    /** A second process on a port whose first is stuck would hang too, and the first may still write to memory. */
    private boolean awaitReaped(LinkProtocol.Exit exit) {
        Process old = process;
        while (old != null && !Threads.awaitEnd(old.onExit(), LinkSettings.exitTimeoutMs(0))) {
            outage = new Outage(
                    "rebootNeeded",
                    exit.reason() + " Process " + old.pid() + " cannot be killed, so " + device + " needs a reboot.");
            if (closed) {
                return false;
            }
        }
        return true;
    }

    private LinkProtocol.Exit runOnce() {
        LinkChild child;
        try {
            child = start();
        } catch (IOException failure) {
            return new LinkProtocol.Exit(
                    "The link process of " + device + " could not be started: " + failure.getMessage() + ".", true);
        }
        ChannelRouter channels = new ChannelRouter(child, clock);
        child.rpc.on(LinkProtocol.STATUS, status -> {
            child.noteRegistered(status.registeredBytes());
            thunderbolt = status.thunderbolt();
            running = new Running(child, channels, status);
            if (status.state() != LinkProtocol.PortState.STARTING) {
                settled.complete(null);
            }
        });
        child.rpc.on(LinkProtocol.EXIT, words -> {
            child.onExit(words, settings.link());
            withdraw(channels, words.reason());
        });
        child.rpc.tell(LinkProtocol.START, new LinkProtocol.Start(device, settings.link()));
        keys.attach(child);
        child.rpc.tell(LinkProtocol.CAUGHT_UP, Message.EMPTY);
        Timers.Scheduled watchdog = timers.every(250, () -> channels.killIfStuck(hangTimeoutMs()));
        child.rpc.run((int) settings.startTimeoutMs(), (int) hangTimeoutMs());
        watchdog.cancel();
        LinkProtocol.Exit exit = child.finish(child.rpc.ended().join());
        withdraw(channels, exit.reason());
        channels.settleAll();
        return exit;
    }

    private void withdraw(ChannelRouter channels, String reason) {
        outage = new Outage("restarting", reason);
        running = null;
        keys.forgetKeys();
        failures = channels.longestUpSeconds() >= PROVEN_SECONDS ? 0 : failures;
        channels.markAllDown(reason);
    }

    private LinkChild start() throws IOException {
        // A private folder with a short path, as a socket's may not be long.
        Path folder = Files.createTempDirectory(Path.of("/tmp"), "boltmem-link");
        Path socket = folder.resolve("socket");
        try (NativeListener listener = NativeListener.at(socket)) {
            Process started = LinkChild.spawn(device, socket);
            process = started;
            onStart.accept(started.toHandle());
            try {
                if (closed) {
                    throw new IOException("the broker is shutting down");
                }
                NativeSocket connection = LinkChild.awaitConnection(started, listener, settings.startTimeoutMs());
                return new LinkChild(device, generation, started, connection, timers);
            } catch (IOException failure) {
                started.destroyForcibly();
                throw failure;
            }
        } finally {
            Files.deleteIfExists(socket);
            Files.delete(folder);
        }
    }

    View view() {
        Running now = running;
        long restarts = (long) metrics.restarts.count();
        if (now == null) {
            Outage why = outage;
            return new View(
                    device,
                    why.state(),
                    why.reason(),
                    generation,
                    restarts,
                    null,
                    null,
                    null,
                    null,
                    null,
                    null,
                    0,
                    0,
                    null);
        }
        LinkProtocol.Status status = now.status();
        return new View(
                device,
                switch (status.state()) {
                    case STARTING -> "starting";
                    case DOWN -> "down";
                    case NO_ADDRESS -> "noAddress";
                    case READY -> "ready";
                },
                status.reason(),
                now.child().generation,
                restarts,
                now.child().pid(),
                status.thunderbolt(),
                status.gid() == null ? null : Gids.format(status.gid()),
                status.gid() == null ? null : status.gidIndex(),
                status.lid(),
                status.mtuBytes(),
                status.mrs(),
                status.maxMrs(),
                status.maxQueuePairs());
    }

    /** Completes when the link process has gone. On Thunderbolt it is asked to, so that it leaves in order. */
    CompletableFuture<?> stop() {
        closed = true;
        supervisor.interrupt();
        Process last = process;
        if (last == null) {
            return CompletableFuture.completedFuture(null);
        }
        if (thunderbolt) {
            last.toHandle().destroy();
        } else {
            kill();
        }
        return last.onExit();
    }

    void kill() {
        Process last = process;
        if (last != null) {
            last.toHandle().destroyForcibly();
        }
    }
}
