package dev.boltmem.wire;

import dev.boltmem.platform.NativeSocket;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/** How a frame, which is a four-byte length and that many bytes, goes over a socket. */
public enum Framing {
    /** As it is, between processes of one machine. */
    PLAIN {
        @Override
        public byte[] wrap(byte[] frame) {
            return frame;
        }

        @Override
        byte[] readBytes(NativeSocket socket, int length, int timeoutMs) throws IOException {
            return socket.read(length, timeoutMs);
        }
    },

    /**
     * Between machines, where a damaged offset would bring the wrong bytes with a good checksum. The length has a
     * CRC32C of its own, or a damaged one would swallow the frames behind it.
     */
    CHECKED {
        @Override
        public byte[] wrap(byte[] frame) {
            int length = frame.length - WORD;
            return ByteBuffer.allocate(frame.length + 2 * WORD)
                    .put(frame, 0, WORD)
                    .putInt(crc(frame, 0, WORD))
                    .put(frame, WORD, length)
                    .putInt(crc(frame, WORD, length))
                    .array();
        }

        @Override
        byte[] readBytes(NativeSocket socket, int length, int timeoutMs) throws IOException {
            return readIntact(socket, length, timeoutMs);
        }
    };

    private static final int WORD = Integer.BYTES;

    /** Takes a frame with its length. */
    public abstract byte[] wrap(byte[] frame);

    /** Returns a frame without its length. */
    public byte[] read(NativeSocket socket, int maxBytes, int timeoutMs) throws IOException {
        long length = Integer.toUnsignedLong(
                ByteBuffer.wrap(readBytes(socket, WORD, timeoutMs)).getInt());
        if (length > maxBytes) {
            throw new ProtocolException("a frame of " + length + " bytes is above the limit of " + maxBytes);
        }
        return readBytes(socket, (int) length, timeoutMs);
    }

    abstract byte[] readBytes(NativeSocket socket, int length, int timeoutMs) throws IOException;

    public static ProtocolException damaged() {
        return new ProtocolException("a message arrived damaged; check the cable and the network cards");
    }

    private static byte[] readIntact(NativeSocket socket, int length, int timeoutMs) throws IOException {
        byte[] bytes = socket.read(length + WORD, timeoutMs);
        if (ByteBuffer.wrap(bytes).getInt(length) != crc(bytes, 0, length)) {
            throw damaged();
        }
        return Arrays.copyOf(bytes, length);
    }

    private static int crc(byte[] bytes, int offset, int length) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, offset, length);
        return (int) crc.getValue();
    }
}
