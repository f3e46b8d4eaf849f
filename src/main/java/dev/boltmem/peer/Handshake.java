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
import java.util.function.Function;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Opens every peer connection: each side proves the cluster's secret with an HMAC over both nonces, its role, and the
 * hellos so far. The accepting side says nothing of itself until the dialer has.
 */
final class Handshake {
    static final int VERSION = 1;
    static final int TIMEOUT_MS = 5000;

    private static final byte[] MAGIC = "BOLTMEM\n".getBytes(UTF_8);
    private static final int NONCE_BYTES = 32;
    private static final int PROOF_BYTES = 32;
    private static final int MAX_HELLO_BYTES = 4096;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final SecretKeySpec key;

    Handshake(String secret) {
        key = new SecretKeySpec(secret.getBytes(UTF_8), "HmacSHA256");
    }

    Hello dial(NativeSocket socket, Hello own) throws IOException {
        byte[] dialerNonce = sendOpening(socket);
        byte[] acceptorNonce = readOpening(socket);
        byte[] ownHello = Message.encode("hello", 0, own);
        socket.write(join(ownHello, proof("dialer", dialerNonce, acceptorNonce, ownHello)), TIMEOUT_MS);
        byte[] theirHello;
        try {
            theirHello = readHello(socket);
        } catch (EOFException refused) {
            throw new IOException(
                    "it refused our proof: boltmem.cluster-secret differs between the two nodes", refused);
        }
        checkProof(socket, proof("acceptor", dialerNonce, acceptorNonce, ownHello, theirHello));
        return parse(theirHello);
    }

    /** The reply is built from the dialer's hello, which is returned. */
    Hello accept(NativeSocket socket, Function<Hello, Hello> reply) throws IOException {
        byte[] acceptorNonce = sendOpening(socket);
        byte[] dialerNonce = readOpening(socket);
        byte[] theirHello = readHello(socket);
        checkProof(socket, proof("dialer", dialerNonce, acceptorNonce, theirHello));
        Hello theirs = parse(theirHello);
        byte[] ownHello = Message.encode("hello", 0, reply.apply(theirs));
        socket.write(join(ownHello, proof("acceptor", dialerNonce, acceptorNonce, theirHello, ownHello)), TIMEOUT_MS);
        return theirs;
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

    private static void checkProof(NativeSocket socket, byte[] expected) throws IOException {
        if (!MessageDigest.isEqual(socket.read(PROOF_BYTES, TIMEOUT_MS), expected)) {
            throw new ProtocolException(
                    "its proof is wrong: it has another boltmem.cluster-secret, or replayed an old handshake");
        }
    }

    private byte[] proof(String role, byte[]... transcript) {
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
