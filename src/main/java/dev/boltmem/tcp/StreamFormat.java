package dev.boltmem.tcp;

import dev.boltmem.common.Problem;
import dev.boltmem.link.Batch;
import dev.boltmem.platform.IoVector;
import dev.boltmem.wire.Framing;
import dev.boltmem.wire.Message;
import java.nio.ByteBuffer;

/**
 * A data stream carries one request and its reply at a time. A request is a checked frame: the lease, and an offset and
 * a length for each piece. A reply is four zero bytes, the pieces' bytes and their CRC32C; or else four other bytes and
 * a checked frame with a problem. An empty request gets no reply: it keeps the stream alive, or confirms that a large
 * reply has been read.
 */
final class StreamFormat {
    /** Leaves room in one vectored call for a reply's first and last word. */
    static final int MAX_PIECES = IoVector.CAPACITY - 2;

    static final int MAX_REQUEST_BYTES = 8 + 16 * MAX_PIECES;

    /** From this size a reply is confirmed, so that the sender may lend its pages to the socket until then. */
    static final long MIN_CONFIRMED_BYTES = 256 << 10;

    /** A stream that is silent for this long in the middle of a batch is replaced. */
    static final int STALL_TIMEOUT_MS = 10_000;

    /** An idle receiver sends an empty request this often. */
    static final int KEEP_ALIVE_MS = 1000;

    /** A sender that gets no request for this long gives the stream up, as its other end may have closed unheard. */
    static final int IDLE_TIMEOUT_MS = 5 * KEEP_ALIVE_MS;

    private StreamFormat() {}

    static byte[] keepAlive() {
        return Framing.CHECKED.wrap(new byte[4]);
    }

    static byte[] refusal(Problem why) {
        byte[] frame = Framing.CHECKED.wrap(Message.encode(Message.ERROR, 0, why.body()));
        return ByteBuffer.allocate(4 + frame.length).putInt(-1).put(frame).array();
    }

    static byte[] request(Batch batch) {
        int length = 8 + 16 * batch.count();
        ByteBuffer request = ByteBuffer.allocate(4 + length).putInt(length).putLong(batch.lease());
        for (int i = 0; i < batch.count(); i++) {
            request.putLong(batch.sourceOffset(i)).putLong(batch.length(i));
        }
        return Framing.CHECKED.wrap(request.array());
    }
}
