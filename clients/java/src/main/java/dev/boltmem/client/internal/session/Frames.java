package dev.boltmem.client.internal.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.json.JsonText;
import dev.boltmem.client.internal.os.Abi;
import dev.boltmem.client.internal.os.Libc;
import dev.boltmem.client.internal.os.UnixSocket;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The frames of the Unix socket, as docs/protocols.md has them. A read that times out can be resumed. */
final class Frames implements AutoCloseable {
    /** The receiver owns the descriptor, which is -1 if none came. */
    record Frame(String op, JsonObject body, int descriptor) {
        Frame orThrow() {
            if (op.equals("error")) {
                throw ApiException.of(body);
            }
            return this;
        }
    }

    private static final int VERSION = 1;
    private static final int MAX_REQUEST_BYTES = 1 << 20;
    private static final int MAX_REPLY_BYTES = 16 << 20;

    final UnixSocket socket;
    private byte[] partial = new byte[Integer.BYTES];
    private int filled;
    private int descriptor = -1;
    private String epoch = "";

    private Frames(UnixSocket socket) {
        this.socket = socket;
    }

    /** Connects and says hello. An epoch shows that the socket is that of the broker which answered over REST. */
    static Frames greet(Abi abi, String path, @Nullable String epoch, JsonObject hello, Deadline deadline)
            throws IOException {
        Frames frames = new Frames(new UnixSocket(abi));
        try {
            frames.socket.connect(path, deadline);
            frames.socket.send(encode("hello", true, hello.with("version", VERSION)), deadline);
            JsonObject welcome = frames.receive(deadline).orThrow().body();
            frames.epoch = welcome.text("epoch");
            if (epoch != null && !epoch.equals(frames.epoch)) {
                throw new IOException("it belongs to another broker, on node " + welcome.text("node"));
            }
            return frames;
        } catch (IOException | RuntimeException failure) {
            frames.close();
            throw failure;
        }
    }

    String epoch() {
        return epoch;
    }

    static ByteBuffer encode(String op, boolean wantsReply, JsonObject body) {
        // One reply is outstanding at most, so ids need not differ.
        byte[] payload = (op + (wantsReply ? " 1\n" : " 0\n") + body).getBytes(UTF_8);
        if (payload.length > MAX_REQUEST_BYTES) {
            // The broker would close the connection, and so end holds whose windows are in use.
            throw ApiException.of(
                    "limit_exceeded",
                    413,
                    "The request has " + payload.length + " bytes; the limit is " + MAX_REQUEST_BYTES + ".");
        }
        return ByteBuffer.allocate(Integer.BYTES + payload.length)
                .putInt(payload.length)
                .put(payload)
                .flip();
    }

    Frame receive(Deadline deadline) throws IOException {
        fill(deadline);
        if (partial.length == Integer.BYTES) {
            int length = ByteBuffer.wrap(partial).getInt();
            if (length <= 0 || length > MAX_REPLY_BYTES) {
                throw new IOException("it sent something other than a boltmem frame");
            }
            partial = Arrays.copyOf(partial, Integer.BYTES + length);
            fill(deadline);
        }
        String payload = new String(partial, Integer.BYTES, filled - Integer.BYTES, UTF_8);
        int received = descriptor;
        partial = new byte[Integer.BYTES];
        filled = 0;
        descriptor = -1;
        return new Frame(
                payload.split(" ", 2)[0], JsonText.read(payload.substring(payload.indexOf('\n') + 1)), received);
    }

    private void fill(Deadline deadline) throws IOException {
        while (filled < partial.length) {
            UnixSocket.Received received = socket.receive(partial, filled, deadline);
            filled += received.count();
            descriptor = Math.max(descriptor, received.descriptor());
        }
    }

    @Override
    public void close() {
        socket.close();
        if (descriptor >= 0) {
            Libc.close(descriptor);
            descriptor = -1;
        }
    }
}
