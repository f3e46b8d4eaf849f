package dev.boltmem.worker;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.common.Token;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.Os;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Owner;
import dev.boltmem.region.Regions;
import dev.boltmem.region.view.RegionViews;
import dev.boltmem.wire.Acceptor;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Serves the Unix socket: reads each connection's hello, and hands it to the part for its kind. */
public final class WorkerServer implements AutoCloseable {
    private static final int MAX_HELLO_BYTES = 4096;
    private static final int HELLO_TIMEOUT_MS = 10_000;
    // A worker keeps the thread that read its hello. The rest are for the hellos of others.
    private static final int MAX_THREADS = Limits.WORKERS + 256;

    private final NodeIdentity node;
    private final SocketAccess access;
    private final @Nullable Token token;
    private final Regions regions;
    private final RegionViews views;
    private final CacheCalls cacheCalls;
    private final ConnectionRecorder recorder;
    private final IdleSockets idle;
    private final ForkedChildren children;
    private final WorkerConnections workers;
    private final EventStreams events;
    private final TransferConnections transfers;
    private final AtomicLong lastWorker = new AtomicLong();
    private final Listening listening;

    public WorkerServer(
            NodeIdentity node,
            SocketFile file,
            boolean openToGroup,
            @Nullable Token token,
            Regions regions,
            Holds holds,
            RegionViews views,
            Allocator allocator,
            ChangeCounter changes,
            TransferCalls transferCalls,
            CacheCalls cacheCalls,
            ConnectionRecorder recorder)
            throws IOException {
        this.node = node;
        access = new SocketAccess(Os.userId(), openToGroup);
        this.token = token;
        this.regions = regions;
        this.views = views;
        this.cacheCalls = cacheCalls;
        this.recorder = recorder;
        idle = new IdleSockets(2 * Limits.WORKERS + Limits.FORKED_CHILDREN);
        children = new ForkedChildren(idle, holds, recorder);
        workers = new WorkerConnections(allocator, changes, children, recorder);
        events = new EventStreams(idle);
        transfers = new TransferConnections(idle, transferCalls);
        listening = new Listening(
                file, listener -> new Acceptor("worker", listener, MAX_THREADS, this::serve, WorkerServer::refuse));
    }

    public void announceRetirement(Slab slab) {
        events.send(Message.encode("retired", 0, new WorkerProtocol.SlabRef(slab.id())));
    }

    public int workerCount() {
        return workers.count();
    }

    /** Why the socket cannot be bound again after its removal. Null while all is well. */
    public @Nullable String socketProblem() {
        return listening.problem();
    }

    private static void refuse(NativeSocket socket) {
        Requests.sendFinalError(
                socket, Problem.of(Code.LIMIT_EXCEEDED, "The socket has no thread left for another connection."));
        socket.close();
    }

    private void serve(NativeSocket socket) {
        try {
            Message hello = Message.read(socket, MAX_HELLO_BYTES, HELLO_TIMEOUT_MS);
            NativeSocket.Credentials caller = socket.credentials();
            access.check(caller.userId());
            WorkerProtocol.Hello wanted = readHello(hello);
            Owner owner = new Owner(nameOf(wanted), caller.pid());
            byte[] welcome = Message.encode(
                    Message.OK,
                    hello.id(),
                    new WorkerProtocol.Welcome(WorkerProtocol.VERSION, node.name(), node.epoch(), owner.worker()));
            if (Objects.requireNonNullElse(wanted.events(), false)) {
                events.add(socket, welcome);
            } else if (Objects.requireNonNullElse(wanted.transfers(), false)) {
                checkToken(wanted.token());
                transfers.add(socket, welcome);
            } else {
                workers.serve(socket, welcome, new WorkerSession(owner, regions, views, cacheCalls, recorder));
            }
        } catch (IOException | RuntimeException | Error failure) {
            Requests.sendFinalError(socket, failure);
            socket.close();
        }
    }

    private String nameOf(WorkerProtocol.Hello hello) {
        if (hello.worker() == null) {
            return "w_" + lastWorker.incrementAndGet();
        }
        if (!hello.worker().matches(Owner.RECONNECTING + "[0-9a-f]{16}")) {
            throw Problem.invalid("worker must be wr_ and 16 hexadecimal digits, not %s.", Text.quote(hello.worker()));
        }
        return hello.worker();
    }

    private static WorkerProtocol.Hello readHello(Message message) {
        if (!message.op().equals("hello")) {
            throw Problem.invalid("The first message must be hello, not %s.", Text.quote(message.op()));
        }
        WorkerProtocol.Hello hello = message.body(WorkerProtocol.Hello.class);
        if (!Objects.equals(hello.version(), WorkerProtocol.VERSION)) {
            throw Problem.invalid(
                    "The client speaks version %s of the socket protocol, and this broker %d. Upgrade the older one.",
                    hello.version(), WorkerProtocol.VERSION);
        }
        return hello;
    }

    /** Transfers reach other nodes' regions, which the socket alone does not give. */
    private void checkToken(@Nullable String given) {
        if (token != null && (given == null || !token.matches(given))) {
            throw Problem.of(Code.UNAUTHORIZED, "A connection for transfers needs this broker's boltmem.token.");
        }
    }

    @Override
    public void close() throws IOException {
        try (idle;
                children;
                workers;
                events;
                transfers) {
            listening.close();
        }
    }
}
