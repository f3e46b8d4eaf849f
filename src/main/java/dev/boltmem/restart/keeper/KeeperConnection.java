package dev.boltmem.restart.keeper;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.Os;
import dev.boltmem.wire.Framing;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Either end of the keeper's protocol, whose frames are words. docs/protocols.md describes it. */
final class KeeperConnection implements AutoCloseable {
    static final String VERSION = "1";
    /** Longer than a broker takes to stop, since the next one is not answered until then. */
    static final int TIMEOUT_MS = 15_000;

    private static final int MAX_FRAME_BYTES = 512;

    final long remotePid;
    private final NativeSocket socket;

    /** Root may call any keeper, but nobody hands memory to another user's, or takes any from it. */
    KeeperConnection(NativeSocket socket, boolean rootMayAsk) throws IOException {
        this.socket = socket;
        try {
            NativeSocket.Credentials remote = socket.credentials();
            if (remote.userId() != Os.userId() && !(rootMayAsk && (remote.userId() == 0 || Os.userId() == 0))) {
                throw new ProtocolException(
                        "it belongs to user " + remote.userId() + ", and this is user " + Os.userId());
            }
            remotePid = remote.pid();
        } catch (IOException refused) {
            socket.close();
            throw refused;
        }
    }

    static KeeperConnection open(Path path, String request) throws IOException {
        KeeperConnection connection =
                new KeeperConnection(NativeSocket.connect(path, TIMEOUT_MS), !request.equals("attach"));
        try {
            connection.send(VERSION + " " + request);
            return connection;
        } catch (IOException failure) {
            connection.close();
            throw failure;
        }
    }

    void send(String words) throws IOException {
        send(words, null);
    }

    void put(Item item) throws IOException {
        send("put " + item.name() + " " + item.bytes(), item.descriptor());
    }

    private void send(String words, @Nullable Descriptor attached) throws IOException {
        byte[] text = words.getBytes(US_ASCII);
        ByteBuffer frame = ByteBuffer.allocate(Integer.BYTES + text.length);
        socket.write(frame.putInt(text.length).put(text).array(), 0, attached, TIMEOUT_MS);
    }

    String[] receive(int timeoutMs) throws IOException {
        return new String(Framing.PLAIN.read(socket, MAX_FRAME_BYTES, timeoutMs), US_ASCII).split(" ", -1);
    }

    /** For the words of a {@code put}. */
    Item itemOf(String[] words) throws IOException {
        Descriptor descriptor = socket.takePassed();
        if (descriptor == null) {
            throw new ProtocolException("a descriptor did not arrive. Raise ulimit -n");
        }
        return new Item(words[1], Long.parseLong(words[2]), descriptor);
    }

    @Override
    public void close() {
        socket.close();
    }
}
