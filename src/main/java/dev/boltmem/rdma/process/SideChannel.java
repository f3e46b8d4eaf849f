package dev.boltmem.rdma.process;

import dev.boltmem.common.Json;
import dev.boltmem.platform.IoVector;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.wire.Framing;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The TCP connection between two link processes, for all that is not payload. Receives match sends strictly in order
 * and by length, so none of this could share the queue pair. docs/protocols.md lists the frames.
 */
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

    /** Native memory that all the frames of one direction pass through, so that none allocates. */
    private static final class Buffer {
        final ByteBuffer bytes;
        private final long address;
        private final IoVector vector = new IoVector(1);
        private final CRC32C crc = new CRC32C();

        Buffer(int capacity) {
            bytes = ByteBuffer.allocateDirect(capacity);
            address = RawMemory.addressOf(bytes);
        }

        /** Leaves the position and the limit at the end. */
        int checksum(int start, int end) {
            crc.reset();
            crc.update(bytes.limit(end).position(start));
            return (int) crc.getValue();
        }

        IoVector between(int start, int end) {
            vector.clear();
            vector.add(address + start, end - start);
            return vector;
        }
    }

    private static final List<Type> TYPES = List.of(Type.values());
    private static final int MAX_FRAME_BYTES = 1 << 20;
    private static final int FIRST_BUFFER_BYTES = 4096;
    private static final int LENGTH_BYTES = 4;
    /** A damaged offset in a request would bring the wrong bytes with a good checksum, so frames have their own. */
    private static final int CHECKSUM_BYTES = 4;

    private static final int TYPE_AND_BATCH_BYTES = 9;

    final NativeSocket socket;
    private final int timeoutMs;
    private Buffer outgoing = new Buffer(FIRST_BUFFER_BYTES);
    private Buffer incoming = new Buffer(FIRST_BUFFER_BYTES);
    private int unreadStart;
    private int unreadEnd;

    SideChannel(NativeSocket socket, long timeoutMs) {
        this.socket = socket;
        this.timeoutMs = (int) timeoutMs;
    }

    /** Starts a frame. Put exactly this many bytes into the result, and call {@link #sendBegun}. */
    ByteBuffer begin(Type type, long batch, int bodyBytes) {
        int length = TYPE_AND_BATCH_BYTES + bodyBytes;
        if (LENGTH_BYTES + length + CHECKSUM_BYTES > outgoing.bytes.capacity()) {
            outgoing = new Buffer(2 * length);
        }
        return outgoing.bytes
                .clear()
                .putInt(length)
                .put((byte) TYPES.indexOf(type))
                .putLong(batch);
    }

    void sendBegun() throws Lost {
        int end = outgoing.bytes.position();
        int checksum = outgoing.checksum(0, end);
        outgoing.bytes.clear().putInt(end, checksum);
        try {
            socket.write(outgoing.between(0, end + CHECKSUM_BYTES), timeoutMs);
        } catch (IOException failure) {
            throw lost(failure);
        }
    }

    void send(Type type, long batch) throws Lost {
        begin(type, batch, 0);
        sendBegun();
    }

    void send(Type type, long batch, int value) throws Lost {
        begin(type, batch, Integer.BYTES).putInt(value);
        sendBegun();
    }

    void sendJson(Type type, long batch, Object body) throws Lost {
        byte[] json = Json.MAPPER.writeValueAsBytes(body);
        begin(type, batch, json.length).put(json);
        sendBegun();
    }

    /** Takes what has arrived, without waiting. Call only once {@link #nextFrame} has no more. */
    void readAvailable() throws Lost {
        ByteBuffer unread = incoming.bytes.limit(unreadEnd).position(unreadStart);
        unreadEnd -= unreadStart;
        unreadStart = 0;
        if (unreadEnd == unread.capacity()) {
            incoming = new Buffer(2 * unreadEnd);
            incoming.bytes.put(unread);
        } else {
            unread.compact();
        }
        try {
            unreadEnd += (int) socket.readSome(incoming.between(unreadEnd, incoming.bytes.capacity()), 0);
        } catch (IOException failure) {
            throw lost(failure);
        }
    }

    /** The next whole frame, after its length, which is good until the next call. Null if there is none yet. */
    @Nullable
    ByteBuffer nextFrame() throws ProtocolException {
        int start = unreadStart + LENGTH_BYTES;
        if (start > unreadEnd) {
            return null;
        }
        long length = Integer.toUnsignedLong(incoming.bytes.clear().getInt(unreadStart));
        if (length > MAX_FRAME_BYTES) {
            throw new ProtocolException(
                    "the peer sent a frame of " + length + " bytes, above the limit of " + MAX_FRAME_BYTES);
        }
        if (length + CHECKSUM_BYTES > unreadEnd - start) {
            return null;
        }
        int end = start + (int) length;
        int sentChecksum = incoming.bytes.getInt(end);
        if (incoming.checksum(unreadStart, end) != sentChecksum) {
            throw Framing.damaged();
        }
        unreadStart = end + CHECKSUM_BYTES;
        return incoming.bytes.position(start);
    }

    static Type typeOf(ByteBuffer frame) throws ProtocolException {
        int type = Byte.toUnsignedInt(frame.get());
        if (type >= TYPES.size()) {
            throw new ProtocolException("the peer sent a frame of unknown type " + type);
        }
        return TYPES.get(type);
    }

    static <T> T json(ByteBuffer frame, Class<T> type) {
        byte[] json = new byte[frame.remaining()];
        frame.get(json);
        return Message.parse(json, 0, type);
    }

    private static Lost lost(IOException failure) {
        return new Lost("The peer's link process has gone: " + failure.getMessage() + ".", failure);
    }
}
