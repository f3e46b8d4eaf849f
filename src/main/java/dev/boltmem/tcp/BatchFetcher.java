package dev.boltmem.tcp;

import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.link.Batch;
import dev.boltmem.platform.Checksum;
import dev.boltmem.platform.IoVector;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.wire.Framing;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The receiving end of a stream: reads from the socket straight into the destination region. */
final class BatchFetcher {
    /** Small enough that the bytes are still in the cache when the checksum reads them. */
    private static final long READ_BYTES = 256 * Sizes.KIB;

    private final NativeSocket socket;
    private final String name;
    private final IoVector vector = new IoVector(IoVector.CAPACITY);
    private final Checksum checksum = new Checksum();

    BatchFetcher(NativeSocket socket, String name) {
        this.socket = socket;
        this.name = name;
    }

    /** Returns null on success. After a problem the stream is still in step; after an exception it is not. */
    @Nullable
    Problem fetch(Batch batch) throws IOException {
        socket.write(StreamFormat.request(batch), StreamFormat.STALL_TIMEOUT_MS);
        if (readWord() != 0) {
            return readRefusal();
        }
        checksum.reset();
        vector.clear();
        long gathered = 0;
        for (int i = 0; i < batch.count(); i++) {
            long address = batch.destinationAddress(i);
            for (long left = batch.length(i); left > 0; ) {
                long length = Math.min(left, READ_BYTES - gathered);
                vector.add(address, length);
                address += length;
                left -= length;
                gathered += length;
                if (gathered == READ_BYTES) {
                    fill(batch);
                    gathered = 0;
                }
            }
        }
        fill(batch);
        return readWord() == checksum.value() ? null : Batch.checksumMismatch(name);
    }

    private Problem readRefusal() throws IOException {
        byte[] refusal = Framing.CHECKED.read(socket, Limits.JSON_BODY_BYTES, StreamFormat.STALL_TIMEOUT_MS);
        try {
            return Message.decode(refusal).body(Problem.Body.class).toProblem();
        } catch (Problem garbled) {
            throw new IOException("a refusal cannot be read: " + garbled.detail(), garbled);
        }
    }

    private int readWord() throws IOException {
        return ByteBuffer.wrap(socket.read(4, StreamFormat.STALL_TIMEOUT_MS)).getInt();
    }

    void keepAlive() throws IOException {
        socket.write(StreamFormat.keepAlive(), StreamFormat.STALL_TIMEOUT_MS);
    }

    private void fill(Batch batch) throws IOException {
        while (!vector.isEmpty()) {
            long arrived = socket.readSome(vector, StreamFormat.STALL_TIMEOUT_MS);
            if (arrived == 0) {
                throw new SocketTimeoutException("silent for " + StreamFormat.STALL_TIMEOUT_MS + " ms");
            }
            vector.consume(arrived, checksum);
            batch.progressed();
        }
        vector.clear();
    }

    /** Between batches nothing may arrive, so anything that can be read is the end. */
    boolean isClosedAtOtherEnd() {
        try {
            socket.read(1, 0);
            return true;
        } catch (IOException failure) {
            return !(failure instanceof SocketTimeoutException);
        }
    }
}
