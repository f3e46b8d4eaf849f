package dev.boltmem.peer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Threads;
import dev.boltmem.common.Timers;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Acceptor;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import dev.boltmem.wire.Rpc;
import io.micrometer.core.instrument.Clock;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts and dials peer connections, and turns the control ones into sessions. */
public final class PeerPort implements AutoCloseable {
    /** Each side's answer to a new control connection. */
    record Verdict(@Nullable String objection) {}

    private static final Logger LOG = LoggerFactory.getLogger(PeerPort.class);
    private static final Op<Verdict, Message.Empty> VERDICT = Op.notice("verdict", Verdict.class);
    private static final int CONNECT_TIMEOUT_MS = 2000;
    private static final int MOST_HANDSHAKES = 256;
    private static final String DUPLICATE = "the two nodes have a session already";

    private final NodeIdentity self;
    private final Peers peers;
    private final Handshake handshake;
    private final Timers timers;
    private final Clock clock;
    private final int port;
    private final Acceptor acceptor;
    private final List<Thread> dialers = new ArrayList<>();
    private final Set<String> loggedRefusals = ConcurrentHashMap.newKeySet();

    public PeerPort(NodeIdentity self, Peers peers, InetSocketAddress at, String secret, Timers timers, Clock clock)
            throws IOException {
        this.self = self;
        this.peers = peers;
        this.handshake = new Handshake(secret);
        this.timers = timers;
        this.clock = clock;
        NativeListener listener = listen(at);
        port = listener.port();
        acceptor = new Acceptor("peer", listener, MOST_HANDSHAKES, this::accept, NativeSocket::close);
    }

    private static NativeListener listen(InetSocketAddress at) throws IOException {
        try {
            return NativeListener.at(at);
        } catch (NativeException failure) {
            throw new IOException(
                    "Cannot open the peer port " + at.getHostString() + ":" + at.getPort() + ": " + failure.getMessage()
                            + ". Set another boltmem.peer-port or boltmem.peer-address",
                    failure);
        }
    }

    public int port() {
        return port;
    }

    public void keepDialling(PeerAddress address) {
        dialers.add(Threads.start("dial", new Dialer(address, this, peers)));
    }

    /** Returns the node at that address, which may be this one, or one that has a session already. */
    String dial(InetSocketAddress to) throws IOException {
        String session = UUID.randomUUID().toString();
        NativeSocket socket = NativeSocket.connect(to, CONNECT_TIMEOUT_MS);
        try {
            Hello theirs = handshake.dial(socket, hello(session, Hello.CONTROL));
            String address = new PeerAddress(to.getAddress().getHostAddress(), to.getPort()).toString();
            settle(socket, theirs, address, purpose -> dialStream(to, session, purpose));
            return theirs.node();
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    private NativeSocket dialStream(InetSocketAddress to, String session, String purpose) throws IOException {
        NativeSocket socket = NativeSocket.connect(to, CONNECT_TIMEOUT_MS);
        try {
            handshake.dial(socket, hello(session, purpose));
            return socket;
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    private Hello hello(String session, String purpose) {
        return new Hello(self.name(), self.epoch(), port, session, purpose);
    }

    private void accept(NativeSocket socket) {
        // Bounds the whole exchange, which a caller could otherwise drag out a byte at a time.
        Timers.Scheduled deadline = timers.after(3L * Handshake.TIMEOUT_MS, socket::close);
        String from = "an unknown address";
        try {
            from = socket.remoteAddress().getHostAddress();
            Hello theirs = handshake.accept(socket, dialer -> hello(dialer.session(), dialer.purpose()));
            if (theirs.purpose().equals(Hello.CONTROL)) {
                settle(socket, theirs, new PeerAddress(from, theirs.peerPort()).toString(), null);
                return;
            }
            Peer peer = peers.find(theirs.node());
            if (peer != null && peer.session().equals(theirs.session())) {
                peer.accept(theirs.purpose(), socket);
            } else {
                socket.close();
            }
        } catch (IOException failure) {
            socket.close();
            logRefusal(from, failure);
        } finally {
            deadline.cancel();
        }
    }

    /** Once for each caller and cause, since a misconfigured peer tries again every second. */
    private void logRefusal(String from, IOException failure) {
        if (loggedRefusals.size() > MOST_HANDSHAKES) {
            loggedRefusals.clear();
        }
        boolean onlyKnocked = failure instanceof EOFException || failure instanceof NativeException;
        if (!onlyKnocked && loggedRefusals.add(from + failure.getMessage())) {
            LOG.warn("Refused a peer connection from {}: {}", from, failure.getMessage());
        }
    }

    /**
     * When two nodes dial each other at once, both must keep the same connection. So the one whose name sorts first
     * decides, after it has heard the other's objections.
     */
    private void settle(NativeSocket socket, Hello theirs, String address, Peer.@Nullable StreamDialer dialer)
            throws IOException {
        if (theirs.epoch().equals(self.epoch())) {
            socket.close();
            return;
        }
        if (theirs.node().equals(self.name())) {
            throw new IOException("it is also named " + self.name() + "; give each node its own boltmem.node");
        }
        Peer peer = new Peer(
                theirs,
                address,
                new Rpc(socket, "Peer " + theirs.node(), Code.PEER_UNAVAILABLE, timers),
                clock,
                dialer);
        String objection =
                self.name().compareTo(theirs.node()) < 0 ? decide(socket, theirs, peer) : defer(socket, theirs, peer);
        if (objection != null) {
            socket.close();
            if (!objection.equals(DUPLICATE)) {
                throw new IOException(objection);
            }
        }
    }

    private @Nullable String decide(NativeSocket socket, Hello theirs, Peer peer) throws IOException {
        String objection = readVerdict(socket);
        if (objection == null) {
            objection = peers.objection(theirs);
        }
        if (objection != null || !peers.addIfAbsent(peer, () -> peer.rpc().tell(VERDICT, new Verdict(null)))) {
            String refusal = Objects.requireNonNullElse(objection, DUPLICATE);
            sendVerdict(socket, refusal);
            return refusal;
        }
        Threads.start("peer-" + peer.node(), () -> peer.run(timers));
        return null;
    }

    private @Nullable String defer(NativeSocket socket, Hello theirs, Peer peer) throws IOException {
        sendVerdict(socket, peers.objection(theirs));
        String objection = readVerdict(socket);
        if (objection != null) {
            return objection;
        }
        if (!peers.replace(peer)) {
            return DUPLICATE;
        }
        Threads.start("peer-" + peer.node(), () -> peer.run(timers));
        return null;
    }

    private static void sendVerdict(NativeSocket socket, @Nullable String objection) throws IOException {
        socket.write(Message.encode(VERDICT.name(), 0, new Verdict(objection)), Handshake.TIMEOUT_MS);
    }

    private static @Nullable String readVerdict(NativeSocket socket) throws IOException {
        try {
            return Message.read(socket, Limits.JSON_BODY_BYTES, Handshake.TIMEOUT_MS)
                    .body(Verdict.class)
                    .objection();
        } catch (Problem garbled) {
            throw new IOException("its verdict cannot be read: " + garbled.detail(), garbled);
        }
    }

    @Override
    public void close() {
        dialers.forEach(Thread::interrupt);
        peers.close();
        acceptor.close();
    }
}
