package dev.boltmem.rdma.link;

import dev.boltmem.common.Json;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The TCP connection between two link processes, for all that is not payload. Receives match sends strictly in order
 * and by length, so none of this could share the queue pair. docs/protocols.md lists the frames.
 */
@SuppressWarnings("ByteBufferBackingArray") // Each frame is a whole array of its own.
final class SideChannel {
    enum Type {
        HELLO,
        CONNECTED,
        TESTED,
        REQUEST,
        READY,
        REFUSED,
        CREDIT,
        STOP,
        DONE,
        BYE
    }

    /** The connection itself has failed: the other process has gone, through no fault of this one. */
    static final class Lost extends IOException {
        Lost(String reason, @Nullable Throwable cause) {
            super(reason, cause);
        }
    }

    private static final Type[] TYPES = Type.values();
    private static final int MOST_FRAME_BYTES = 1 << 20;

    final NativeSocket socket;
    private final int timeoutMs;

    SideChannel(NativeSocket socket, long timeoutMs) {
        this.socket = socket;
        this.timeoutMs = (int) timeoutMs;
    }

    /** Starts a frame with room for exactly this many more bytes. */
    static ByteBuffer frame(Type type, long batch, int moreBytes) {
        return ByteBuffer.allocate(13 + moreBytes)
                .putInt(9 + moreBytes)
                .put((byte) Arrays.asList(TYPES).indexOf(type))
                .putLong(batch);
    }

    void send(ByteBuffer frame) throws Lost {
        try {
            socket.write(frame.array(), timeoutMs);
        } catch (IOException failure) {
            throw lost(failure);
        }
    }

    void send(Type type, long batch) throws Lost {
        send(frame(type, batch, 0));
    }

    void send(Type type, long batch, int value) throws Lost {
        send(frame(type, batch, 4).putInt(value));
    }

    void sendJson(Type type, long batch, Object body) throws Lost {
        byte[] json = Json.MAPPER.writeValueAsBytes(body);
        send(frame(type, batch, json.length).put(json));
    }

    /** Call when the socket can be read. Returns the frame after its length. */
    ByteBuffer receive() throws Lost {
        try {
            return ByteBuffer.wrap(Message.readFrame(socket, MOST_FRAME_BYTES, timeoutMs));
        } catch (IOException failure) {
            throw lost(failure);
        }
    }

    static Type typeOf(ByteBuffer frame) throws ProtocolException {
        int type = Byte.toUnsignedInt(frame.get());
        if (type >= TYPES.length) {
            throw new ProtocolException("the peer sent a frame of unknown type " + type);
        }
        return TYPES[type];
    }

    static <T> T json(ByteBuffer frame, Class<T> type) {
        return Message.parse(frame.array(), frame.position(), type);
    }

    private static Lost lost(IOException failure) {
        return new Lost("The peer's link process has gone: " + failure.getMessage() + ".", failure);
    }
}
