package dev.boltmem.peer;

import static dev.boltmem.testing.Mutator.join;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Frame;
import dev.boltmem.testing.TestBroker;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** A connection to a test broker's peer port, which has read the broker's opening and sent nothing yet. */
final class PeerConnection implements AutoCloseable {
    private static final byte[] MAGIC_AND_VERSION = "BOLTMEM\n\0\0\0\1".getBytes(UTF_8);
    private static final byte[] OWN_NONCE = new byte[32];

    final DataInputStream in;
    private final Socket socket;
    private final byte[] brokersNonce;

    PeerConnection(int port) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setTcpNoDelay(true);
        socket.setSoTimeout((int) Eventually.PATIENCE.toMillis());
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        brokersNonce = Arrays.copyOfRange(in.readNBytes(44), 12, 44);
    }

    static byte[] opening() {
        return join(MAGIC_AND_VERSION, OWN_NONCE);
    }

    /** All that a dialer sends in the handshake, with the right proof for this hello. */
    byte[] handshake(byte[] helloBody) {
        byte[] hello = Frame.encode("hello", 0, helloBody);
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(TestBroker.SECRET.getBytes(UTF_8), "HmacSHA256"));
            return join(opening(), hello, mac.doFinal(join("dialer".getBytes(UTF_8), OWN_NONCE, brokersNonce, hello)));
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    PeerConnection authenticate(String hello) throws IOException {
        send(handshake(Frame.json(hello)));
        Frame.read(in);
        in.readFully(new byte[32]);
        return this;
    }

    synchronized void send(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    Frame read() throws IOException {
        return Frame.decode(Frame.readChecked(in));
    }

    /** Sends its last bytes, and returns all that the broker sends before it closes. */
    byte[] finishWith(byte[] bytes) throws IOException {
        try {
            send(bytes);
            socket.shutdownOutput();
        } catch (SocketException closedAlready) {
            // What it sent first can still be read.
        }
        return readUntilClosed();
    }

    byte[] readUntilClosed() throws IOException {
        ByteArrayOutputStream received = new ByteArrayOutputStream();
        try {
            in.transferTo(received);
        } catch (SocketException reset) {
            // How a close shows when the broker has left bytes unread.
        }
        return received.toByteArray();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
