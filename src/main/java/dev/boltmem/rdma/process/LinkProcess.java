package dev.boltmem.rdma.process;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.AwakeClock;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.Os;
import dev.boltmem.platform.Poller;
import dev.boltmem.process.ChildJvm;
import dev.boltmem.wire.Message;
import io.micrometer.core.instrument.Clock;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The child process that makes every verbs call for one port, from one thread. It spins while batches are moving,
 * and sleeps in poll otherwise.
 */
public final class LinkProcess {
    private static final long SPIN_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final int TICK_MS = 100;
    private static final long STATUS_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final AwakeClock clock = new AwakeClock(Clock.SYSTEM);
    private final BrokerSocket broker;
    private final OwnPort port;
    private final MemoryTable memory;
    private final Channels channels;
    private final WorkerQueuePairs workerQueuePairs;
    private final Teardown teardown;
    private final Poller poller = new Poller(Limits.PEERS + 1);
    private final List<NativeSocket> sockets = new ArrayList<>();
    private boolean hasStaging;
    private boolean caughtUp;
    private boolean starting = true;
    private volatile boolean stopping;

    private LinkProcess(BrokerSocket broker, LinkProtocol.Start start) throws IOException {
        this.broker = broker;
        port = new OwnPort(start.device(), start.settings());
        memory = new MemoryTable(port, broker, start.settings().extentBytes(), this::sendStatus);
        channels = new Channels(port, broker, start.settings(), clock);
        workerQueuePairs = new WorkerQueuePairs(port);
        teardown = new Teardown(port, channels, broker, start.settings());
    }

    /** Takes the path of the broker's socket. */
    public static void main(String[] arguments) throws IOException {
        Os.forbidCoreDumps();
        AtomicReference<@Nullable LinkProcess> started = new AtomicReference<>();
        ChildJvm.onParentGone(() -> stop(started.get()));
        // Ctrl-C in the broker's terminal reaches this process too.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(started.get())));
        BrokerSocket broker = new BrokerSocket(NativeSocket.connect(Path.of(arguments[0]), 10_000));
        try {
            LinkProcess process = new LinkProcess(broker, broker.read().body(LinkProtocol.Start.class));
            started.set(process);
            process.teardown.exit(process.runToEnd());
        } catch (IOException unopened) {
            broker.tell(LinkProtocol.EXIT, new LinkProtocol.Exit(Text.sentence(Text.causeOf(unopened)), true));
        }
        Os.exitNow(1);
    }

    /** From another thread. Only the main one may tear down, and it may be stuck. */
    private static void stop(@Nullable LinkProcess process) {
        if (process != null && process.port.isThunderbolt()) {
            process.stopping = true;
            Threads.sleep(process.teardown.settings().teardownTimeoutMs(process.port.registeredBytes()));
        }
        Os.exitNow(0);
    }

    private LinkProtocol.Exit runToEnd() {
        try {
            run();
            return new LinkProtocol.Exit("The link process of " + port.name + " was told to stop.", false);
        } catch (PortFinished finished) {
            return finished.exit;
        } catch (IOException failure) {
            return new LinkProtocol.Exit(Text.sentence(Text.causeOf(failure)), true);
        } catch (RuntimeException | Error bug) {
            bug.printStackTrace();
            return new LinkProtocol.Exit("The link process failed: " + bug + ".", true);
        }
    }

    private void run() throws IOException {
        checkPort();
        long lastActiveNanos = System.nanoTime();
        long lastTickNanos = lastActiveNanos;
        long lastStatusNanos = lastActiveNanos;
        while (!stopping) {
            boolean active = channels.pumpAll();
            if (memory.hasWork()) {
                memory.registerNext();
            }
            long now = System.nanoTime();
            long sinceTickMs = TimeUnit.NANOSECONDS.toMillis(now - lastTickNanos);
            if (sinceTickMs >= TICK_MS) {
                lastTickNanos = now;
                clock.tick();
                // After a pause of our own, what the peer sent meanwhile must be read before it is blamed.
                if (sinceTickMs < 5 * TICK_MS) {
                    channels.withEach(Channel::tick);
                }
            }
            if (now - lastStatusNanos >= STATUS_NANOS) {
                lastStatusNanos = now;
                checkPort();
            }
            active |= readSockets(active ? 0 : sleepMs(now - lastActiveNanos));
            lastActiveNanos = active ? System.nanoTime() : lastActiveNanos;
        }
    }

    private int sleepMs(long quietNanos) {
        if (memory.hasWork()) {
            return 0;
        }
        // Also while it waits for credit, which is due sooner than a sleeping thread would wake.
        if (quietNanos <= SPIN_NANOS && channels.any(Channel::hasBatches)) {
            Os.yieldProcessor();
            return 0;
        }
        return channels.any(Channel::awaitsCompletions) ? 1 : TICK_MS;
    }

    private void checkPort() throws IOException {
        port.refresh();
        if (port.hasProtectionDomain() && !hasStaging) {
            channels.reserveStaging();
            hasStaging = true;
        }
        if (!port.isActive() && port.hasProtectionDomain()) {
            String reason = Advice.portDown(port.name, port.isThunderbolt());
            channels.withEach(channel -> {
                throw new SideChannel.Lost(reason, null);
            });
            if (port.isThunderbolt()) {
                throw new PortFinished(reason, false);
            }
        }
        sendStatus();
    }

    /** The port is not ready for a queue pair until the slabs are registered, since after one a Mac may refuse them. */
    private void sendStatus() {
        starting = !port.hasProtectionDomain() || (starting && (!caughtUp || memory.hasWork()));
        broker.tell(LinkProtocol.STATUS, port.status(starting));
    }

    /** Handles what has come on each socket. Returns false if nothing came in time. */
    private boolean readSockets(int timeoutMs) throws IOException {
        List<Channel> open = channels.open();
        sockets.clear();
        sockets.add(broker.socket);
        for (int i = 0; i < open.size(); i++) {
            sockets.add(open.get(i).side.socket);
        }
        if (!poller.await(sockets, timeoutMs)) {
            return false;
        }
        for (int i = 0; i < open.size(); i++) {
            if (poller.isReady(i + 1)) {
                channels.attempt(open.get(i), Channel::receive);
            }
        }
        if (poller.isReady(0)) {
            answer(broker.read());
        }
        return true;
    }

    private void answer(Message request) throws IOException {
        try {
            Object reply = serve(request);
            if (request.id() != 0) {
                broker.send(Message.OK, request.id(), reply);
            }
        } catch (Problem refused) {
            broker.send(Message.ERROR, request.id(), refused.body());
        }
    }

    private Object serve(Message request) throws IOException {
        switch (request.op()) {
            case "fetch" -> {
                LinkProtocol.Fetch fetch = request.body(LinkProtocol.Fetch.class);
                channels.with(fetch.channel(), channel -> channel.inflow().fetch(fetch, memory.slab(fetch.slab())));
            }
            case "stop" -> {
                LinkProtocol.BatchRef batch = request.body(LinkProtocol.BatchRef.class);
                channels.with(batch.channel(), channel -> channel.inflow().stop(batch.batch()));
            }
            case "pinned" -> {
                LinkProtocol.Pinned pinned = request.body(LinkProtocol.Pinned.class);
                channels.with(pinned.channel(), channel -> channel.outflow().onPinned(pinned, memory));
            }
            case "connect" -> channels.connect(request.body(LinkProtocol.Connect.class), broker.passedDescriptor());
            case "disconnect" -> {
                LinkProtocol.Disconnect order = request.body(LinkProtocol.Disconnect.class);
                channels.with(order.channel(), channel -> {
                    throw new SideChannel.Lost(order.reason(), null);
                });
            }
            case "caughtUp" -> {
                caughtUp = true;
                sendStatus();
            }
            case "map" -> memory.map(request.body(LinkProtocol.SlabRef.class), broker.passedDescriptor());
            case "unmap" ->
                memory.unmap(request.body(LinkProtocol.SlabRef.class).slab());
            case "register" -> memory.register(request.body(LinkProtocol.Register.class));
            case "deregister" ->
                memory.deregister(
                        request.body(LinkProtocol.RegistrationRef.class).id());
            case "openQueuePair" -> {
                return workerQueuePairs.open(request.body(LinkProtocol.OpenQueuePair.class));
            }
            case "closeQueuePair" ->
                workerQueuePairs.close(
                        request.body(LinkProtocol.QueuePairRef.class).id());
            default -> throw new ProtocolException("unknown operation " + request.op());
        }
        return Message.EMPTY;
    }
}
