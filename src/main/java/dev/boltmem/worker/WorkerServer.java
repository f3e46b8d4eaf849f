package dev.boltmem.worker;

import dev.boltmem.common.Code;
import dev.boltmem.common.Futures;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.common.Token;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Slab;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.Os;
import dev.boltmem.region.Owner;
import dev.boltmem.region.RegionViews;
import dev.boltmem.region.Regions;
import dev.boltmem.wire.Acceptor;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Outbox;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Serves the Unix socket: one thread a connection, one request at a time. */
public final class WorkerServer implements AutoCloseable {
    @FunctionalInterface
    private interface Answerer {
        void answer(Requests.Request request) throws IOException;
    }

    private static final int HELLO_TIMEOUT_MS = 10_000;
    // Requests come in bursts, and waking for one takes longer than serving it.
    private static final int AWAKE_MICROS = 300;
    // A worker may be idle or stopped for any time. Its holds must last until it has really gone.
    private static final int UNTIL_CLOSED_MS = Integer.MAX_VALUE;

    private final NodeIdentity node;
    private final SocketFile file;
    private final SocketAccess access;
    private final Regions regions;
    private final RegionViews views;
    private final Allocator allocator;
    private final ChangeCounter changes;
    private final @Nullable Token token;
    private final TransferCalls transfers;
    private final Set<NativeSocket> sockets = ConcurrentHashMap.newKeySet();
    private final Set<Outbox> eventStreams = ConcurrentHashMap.newKeySet();
    private final AtomicInteger transferConnections = new AtomicInteger();
    private final AtomicLong lastWorker = new AtomicLong();
    private final Requests requests = new Requests();
    private final Acceptor acceptor;

    public WorkerServer(
            NodeIdentity node,
            SocketFile file,
            boolean openToGroup,
            @Nullable Token token,
            Regions regions,
            RegionViews views,
            Allocator allocator,
            ChangeCounter changes,
            TransferCalls transfers) {
        this.node = node;
        this.file = file;
        access = new SocketAccess(Os.userId(), openToGroup);
        this.regions = regions;
        this.views = views;
        this.allocator = allocator;
        this.changes = changes;
        this.token = token;
        this.transfers = transfers;
        acceptor =
                new Acceptor("worker", file.listener(), Limits.WORKER_CONNECTIONS, this::serve, WorkerServer::refuse);
    }

    public void announceRetirement(Slab slab) {
        byte[] frame = Message.encode("retired", 0, new WorkerProtocol.SlabRef(slab.id()));
        eventStreams.forEach(stream -> stream.send(frame));
    }

    public int workerCount() {
        return sockets.size() - eventStreams.size() - transferConnections.get();
    }

    private static void refuse(NativeSocket socket) {
        sendLastWords(
                socket,
                Problem.of(Code.LIMIT_EXCEEDED, "The socket has %d connections already.", Limits.WORKER_CONNECTIONS));
        socket.close();
    }

    private void serve(NativeSocket socket) {
        sockets.add(socket);
        try {
            Message hello = Message.read(socket, Requests.SMALL_BYTES, HELLO_TIMEOUT_MS);
            Owner owner = admit(socket.credentials());
            byte[] welcome = Message.encode(
                    Message.OK,
                    hello.id(),
                    new WorkerProtocol.Welcome(WorkerProtocol.VERSION, node.name(), node.epoch(), owner.worker()));
            WorkerProtocol.Hello wanted = readHello(hello);
            if (Objects.requireNonNullElse(wanted.events(), false)) {
                streamEvents(socket, welcome);
            } else if (Objects.requireNonNullElse(wanted.transfers(), false)) {
                checkToken(wanted.token());
                answerTransferCalls(socket, welcome);
            } else {
                socket.write(welcome, HELLO_TIMEOUT_MS);
                answerRequests(socket, owner);
            }
        } catch (Problem refused) {
            sendLastWords(socket, refused);
        } catch (ProtocolException garbled) {
            sendLastWords(socket, Problem.invalid("Bad frame: %s.", garbled.getMessage()));
        } catch (IOException gone) {
            // How a worker's end shows, whether it closed or was killed.
        } finally {
            sockets.remove(socket);
            socket.close();
        }
    }

    private Owner admit(NativeSocket.Credentials caller) {
        access.check(caller.userId());
        return new Owner("w_" + lastWorker.incrementAndGet(), caller.pid());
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

    private void answerTransferCalls(NativeSocket socket, byte[] welcome) throws IOException {
        transferConnections.incrementAndGet();
        try {
            socket.write(welcome, HELLO_TIMEOUT_MS);
            answerEach(
                    socket,
                    request -> reply(socket, request, Message.OK, Futures.join(request.serve(transfers::serve))));
        } finally {
            transferConnections.decrementAndGet();
        }
    }

    private void streamEvents(NativeSocket socket, byte[] welcome) throws IOException {
        Outbox stream = new Outbox(socket, reason -> {});
        synchronized (stream) {
            eventStreams.add(stream);
            stream.send(welcome);
        }
        try {
            nextRequest(socket).close();
            throw new ProtocolException("an events connection takes no requests");
        } finally {
            eventStreams.remove(stream);
        }
    }

    private void answerRequests(NativeSocket socket, Owner owner) throws IOException {
        try (WorkerSession session = new WorkerSession(owner, regions, views)) {
            answerEach(socket, request -> {
                switch (request.op()) {
                    case "map" -> sendSlab(socket, request);
                    case "changes" -> sendWith(changes.descriptor(), socket, request, Message.EMPTY);
                    default -> reply(socket, request, Message.OK, request.serve(session::serve));
                }
            });
        }
    }

    private void answerEach(NativeSocket socket, Answerer answerer) throws IOException {
        while (true) {
            socket.stayAwake(AWAKE_MICROS);
            Requests.Request request = nextRequest(socket);
            try {
                answerer.answer(request);
            } catch (RuntimeException failure) {
                reply(socket, request, Message.ERROR, Problem.from(failure).body());
            } finally {
                request.close();
            }
        }
    }

    private Requests.Request nextRequest(NativeSocket socket) throws IOException {
        while (true) {
            try {
                return requests.read(socket, UNTIL_CLOSED_MS);
            } catch (SocketTimeoutException idleForWeeks) {
                // Still connected, so still holding.
            }
        }
    }

    private void sendSlab(NativeSocket socket, Requests.Request request) throws IOException {
        String id = Problem.required(
                "slab",
                request.serve(message -> message.strictBody(WorkerProtocol.SlabRef.class))
                        .slab());
        Slab slab = allocator.slab(id);
        if (slab == null) {
            throw Problem.of(Code.NOT_FOUND, "There is no slab %s. Open a region before mapping.", Text.quote(id));
        }
        sendWith(slab.descriptor(), socket, request, new WorkerProtocol.Mapped(id, slab.size()));
    }

    private static void sendWith(Descriptor attached, NativeSocket socket, Requests.Request request, Object body)
            throws IOException {
        socket.write(Message.encode(Message.OK, request.id(), body), 0, attached, UNTIL_CLOSED_MS);
    }

    private static void reply(NativeSocket socket, Requests.Request request, String op, Object body)
            throws IOException {
        if (request.id() != 0) {
            socket.write(Message.encode(op, request.id(), body), UNTIL_CLOSED_MS);
        }
    }

    private static void sendLastWords(NativeSocket socket, Problem problem) {
        try {
            socket.write(Message.encode(Message.ERROR, 0, problem.body()), 100);
        } catch (IOException gone) {
            // Nobody is left to tell.
        }
    }

    @Override
    public void close() throws IOException {
        acceptor.close();
        sockets.forEach(NativeSocket::close);
        file.close();
    }
}
