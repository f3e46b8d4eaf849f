package dev.boltmem.tcp;

import dev.boltmem.peer.Batch;
import dev.boltmem.platform.IoVector;
import java.nio.ByteBuffer;

/**
 * A data stream carries one request and its reply at a time. A request is a length, the lease, and an offset and a
 * length for each piece. A reply is four zero bytes, the pieces' bytes and their CRC32C; or else a problem's length and
 * its JSON.
 */
final class StreamFormat {
    /** Leaves room in one vectored call for a reply's first and last word. */
    static final int MOST_PIECES = IoVector.CAPACITY - 2;

    static final int MOST_REQUEST_BYTES = 8 + 16 * MOST_PIECES;

    /** A stream that is silent for this long in the middle of a batch is replaced. */
    static final int STALL_TIMEOUT_MS = 10_000;

    private StreamFormat() {}

    static byte[] request(Batch batch) {
        int length = 8 + 16 * batch.count();
        ByteBuffer request = ByteBuffer.allocate(4 + length).putInt(length).putLong(batch.lease());
        for (int i = 0; i < batch.count(); i++) {
            request.putLong(batch.sourceOffset(i)).putLong(batch.length(i));
        }
        return request.array();
    }
}
