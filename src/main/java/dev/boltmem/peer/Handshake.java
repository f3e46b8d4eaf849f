package dev.boltmem.peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.common.Problem;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Framing;
import dev.boltmem.wire.Message;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Opens every peer connection: each side proves the cluster's secret with an HMAC over both nonces, its role, and the
 * hellos so far. The accepting side says nothing of itself until the dialer has. TLS follows, if the hellos say so.
 */
final class Handshake {
    static final int VERSION = 1;
    static final int TIMEOUT_MS = 5000;

    private static final byte[] MAGIC = "BOLTMEM\n".getBytes(UTF_8);
    private static final int NONCE_BYTES = 32;
    private static final int PROOF_BYTES = 32;
    private static final int MAX_HELLO_BYTES = 4096;
    private static final SecureRandom RANDOM = new SecureRandom();

    /** The other side closed the connection when it had seen our proof. */
    static final class SecretRefused extends IOException {
        SecretRefused(EOFException cause) {
            super("it refused our proof: boltmem.cluster-secret differs between the two nodes", cause);
        }
    }

    private final PeerTls tls;

    Handshake(PeerTls tls) {
        this.tls = tls;
    }

    Hello dial(NativeSocket socket, String secret, Hello own) throws IOException {
        byte[] dialerNonce = sendOpening(socket);
        byte[] acceptorNonce = readOpening(socket);
        byte[] ownHello = Message.encode("hello", 0, own);
        socket.write(join(ownHello, proof(secret, "dialer", dialerNonce, acceptorNonce, ownHello)), TIMEOUT_MS);
        byte[] theirHello;
        try {
            theirHello = readHello(socket);
        } catch (EOFException refused) {
            throw new SecretRefused(refused);
        }
        checkProof(socket, List.of(secret), "acceptor", dialerNonce, acceptorNonce, ownHello, theirHello);
        Hello theirs = parse(theirHello);
        encryptIfAgreed(socket, own, theirs, true);
        return theirs;
    }

    /** The reply is built from the dialer's hello, which is returned. */
    Hello accept(NativeSocket socket, List<String> secrets, Function<Hello, Hello> reply) throws IOException {
        byte[] acceptorNonce = sendOpening(socket);
        byte[] dialerNonce = readOpening(socket);
        byte[] theirHello = readHello(socket);
        String secret = checkProof(socket, secrets, "dialer", dialerNonce, acceptorNonce, theirHello);
        Hello theirs = parse(theirHello);
        Hello own = reply.apply(theirs);
        byte[] ownHello = Message.encode("hello", 0, own);
        socket.write(
                join(ownHello, proof(secret, "acceptor", dialerNonce, acceptorNonce, theirHello, ownHello)),
                TIMEOUT_MS);
        encryptIfAgreed(socket, own, theirs, false);
        return theirs;
    }

    /** The proofs cover both hellos, so nobody in between can talk the two out of it. */
    private void encryptIfAgreed(NativeSocket socket, Hello own, Hello theirs, boolean isDialer) throws IOException {
        boolean wanted = Objects.equals(own.encrypt(), true) || Objects.equals(theirs.encrypt(), true);
        if (wanted && own.tlsKey() != null && theirs.tlsKey() != null) {
            socket.startTls(tls.engine(theirs.tlsKey(), isDialer), TIMEOUT_MS);
        }
    }

    private static byte[] sendOpening(NativeSocket socket) throws IOException {
        byte[] nonce = new byte[NONCE_BYTES];
        RANDOM.nextBytes(nonce);
        socket.write(join(MAGIC, ByteBuffer.allocate(4).putInt(VERSION).array(), nonce), TIMEOUT_MS);
        return nonce;
    }

    private static byte[] readOpening(NativeSocket socket) throws IOException {
        if (!Arrays.equals(socket.read(MAGIC.length, TIMEOUT_MS), MAGIC)) {
            throw new ProtocolException("it does not speak boltmem's peer protocol");
        }
        int version = ByteBuffer.wrap(socket.read(4, TIMEOUT_MS)).getInt();
        if (version != VERSION) {
            throw new ProtocolException("it speaks version " + version + " of the peer protocol, and this node "
                    + VERSION + "; upgrade the older one");
        }
        return socket.read(NONCE_BYTES, TIMEOUT_MS);
    }

    /** Returns the whole frame, length included, as that is what the proof covers. */
    private static byte[] readHello(NativeSocket socket) throws IOException {
        byte[] frame = Framing.PLAIN.read(socket, MAX_HELLO_BYTES, TIMEOUT_MS);
        return join(ByteBuffer.allocate(4).putInt(frame.length).array(), frame);
    }

    private static Hello parse(byte[] frame) throws IOException {
        try {
            return Message.decode(Arrays.copyOfRange(frame, 4, frame.length)).body(Hello.class);
        } catch (Problem garbled) {
            throw new IOException("its hello cannot be read: " + garbled.detail(), garbled);
        }
    }

    /** Returns the secret that it proves. */
    private static String checkProof(NativeSocket socket, List<String> secrets, String role, byte[]... transcript)
            throws IOException {
        byte[] given = socket.read(PROOF_BYTES, TIMEOUT_MS);
        return secrets.stream()
                .filter(secret -> MessageDigest.isEqual(given, proof(secret, role, transcript)))
                .findFirst()
                .orElseThrow(() -> new ProtocolException(
                        "its proof is wrong: it has another boltmem.cluster-secret, or replayed an old handshake"));
    }

    static byte[] proof(String secret, String role, byte[]... transcript) {
        SecretKeySpec key = new SecretKeySpec(secret.getBytes(UTF_8), "HmacSHA256");
        try {
            Mac mac = Mac.getInstance(key.getAlgorithm());
            mac.init(key);
            mac.update(role.getBytes(UTF_8));
            return mac.doFinal(join(transcript));
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException("every JVM has HmacSHA256", impossible);
        }
    }

    private static byte[] join(byte[]... parts) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        Arrays.stream(parts).forEach(joined::writeBytes);
        return joined.toByteArray();
    }
}
