package dev.boltmem.peer;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.RateLimitedLog;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Acceptor;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts and dials peer connections, and turns the control ones into sessions. */
public final class PeerPort implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PeerPort.class);

    private static final int CONNECT_TIMEOUT_MS = 2000;
    private static final int MAX_HANDSHAKES = 256;

    private final NodeIdentity self;
    private final Peers peers;
    private final PeerSettings settings;
    private final PeerTls tls = new PeerTls();
    private final Handshake handshake = new Handshake(tls);
    private final Timers timers;
    private final Admission admission;
    private final int port;
    private final NativeListener listener;
    private @Nullable Acceptor acceptor;
    private final List<Thread> dialers = new ArrayList<>();
    private final RateLimitedLog refusals;

    public PeerPort(NodeIdentity self, Peers peers, PeerSettings settings, Timers timers) throws IOException {
        this.self = self;
        this.peers = peers;
        this.settings = settings;
        this.timers = timers;
        refusals = new RateLimitedLog(LOG::warn, timers.clock());
        listener = listen(settings.address());
        port = listener.port();
        // On a thread of their own, so that no other work makes this node look dead.
        admission = new Admission(self, peers, settings.encryption(), timers, new Timers("heartbeats"));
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

    /** Call once every service has been added, so that no session misses one. */
    public void start() {
        acceptor = new Acceptor("peer", listener, MAX_HANDSHAKES, this::accept, NativeSocket::close);
        settings.peers()
                .forEach(address ->
                        dialers.add(Threads.start("dial", new Dialer(address, this, peers, timers.clock()))));
    }

    /** Returns the node at that address, which may be this one, or one that has a session already. */
    String dial(InetSocketAddress to) throws IOException {
        try {
            return dial(to, settings.secrets().get(0));
        } catch (Handshake.SecretRefused refused) {
            if (settings.secrets().size() == 1) {
                throw refused;
            }
            return dial(to, settings.secrets().get(1));
        }
    }

    private String dial(InetSocketAddress to, String secret) throws IOException {
        String session = UUID.randomUUID().toString();
        NativeSocket socket = NativeSocket.connect(to, CONNECT_TIMEOUT_MS);
        try {
            Hello theirs = handshake.dial(socket, secret, hello(session, Hello.CONTROL, true));
            String address = new PeerAddress(to.getAddress().getHostAddress(), to.getPort()).toString();
            admission.settle(
                    socket,
                    theirs,
                    new Peer.Location(address, true, (over, purpose) -> dialStream(over, to, secret, theirs, purpose)));
            return theirs.node();
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    /** Starts a session over a tunnel, which it takes over. The two ends prove the secret to each other, as ever. */
    public void dialThrough(NativeSocket tunnel, List<String> relays) throws IOException {
        try {
            // A refusal ends the tunnel, so it takes another tunnel to try the other secret.
            String secret = settings.secrets()
                    .get(ThreadLocalRandom.current().nextInt(settings.secrets().size()));
            Hello theirs =
                    handshake.dial(tunnel, secret, hello(UUID.randomUUID().toString(), Hello.CONTROL, true));
            admission.settle(tunnel, theirs, Peer.Location.through(relays));
        } catch (IOException failure) {
            tunnel.close();
            throw failure;
        }
    }

    public void acceptThrough(NativeSocket tunnel, List<String> relays) throws IOException {
        admission.settle(
                tunnel, handshake.accept(tunnel, settings.secrets(), this::reply), Peer.Location.through(relays));
    }

    private Hello reply(Hello dialer) {
        return hello(dialer.session(), dialer.purpose(), dialer.purpose().equals(Hello.CONTROL));
    }

    private NativeSocket dialStream(
            @Nullable Cable over, InetSocketAddress to, String secret, Hello peer, String purpose) throws IOException {
        if (over != null) {
            try {
                InetSocketAddress end = new InetSocketAddress(over.remote(), peer.peerPort());
                return greet(
                        NativeSocket.connectThrough(over.interfaceName(), end, CONNECT_TIMEOUT_MS),
                        secret,
                        peer,
                        purpose,
                        false);
            } catch (IOException failure) {
                LOG.debug("No stream to {} over {}: {}", peer.node(), over, failure.getMessage());
            }
        }
        return greet(
                NativeSocket.connect(to, CONNECT_TIMEOUT_MS),
                secret,
                peer,
                purpose,
                !to.getAddress().isLoopbackAddress());
    }

    private NativeSocket greet(NativeSocket socket, String secret, Hello peer, String purpose, boolean encrypt)
            throws IOException {
        try {
            Hello answer = handshake.dial(socket, secret, hello(peer.session(), purpose, encrypt));
            if (!answer.node().equals(peer.node())) {
                throw new IOException("that address now belongs to " + answer.node());
            }
            return socket;
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    private Hello hello(String session, String purpose, boolean encrypt) {
        return new Hello(
                self.name(),
                self.epoch(),
                port,
                session,
                purpose,
                Feature.ALL,
                tls.publicKey,
                encrypt || settings.encryption() == Encryption.ALL);
    }

    private void accept(NativeSocket socket) {
        // Bounds the whole exchange, which a caller could otherwise drag out a byte at a time.
        Timers.Scheduled deadline = timers.after(3L * Handshake.TIMEOUT_MS, socket::close);
        String from = "an unknown address";
        try {
            from = socket.remoteAddress().getHostAddress();
            Hello theirs = handshake.accept(socket, settings.secrets(), this::reply);
            if (theirs.purpose().equals(Hello.CONTROL)) {
                String address = new PeerAddress(from, theirs.peerPort()).toString();
                admission.settle(socket, theirs, new Peer.Location(address, true, null));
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

    private void logRefusal(String from, IOException failure) {
        boolean onlyConnected = failure instanceof EOFException || failure instanceof NativeException;
        if (!onlyConnected) {
            refusals.warn("Refused a peer connection from " + from + ": " + failure.getMessage());
        }
    }

    @Override
    public void close() {
        dialers.forEach(Thread::interrupt);
        peers.close();
        if (acceptor != null) {
            acceptor.close();
        }
        listener.close();
        admission.heartbeats().close();
    }
}
