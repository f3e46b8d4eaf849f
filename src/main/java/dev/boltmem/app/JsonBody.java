package dev.boltmem.app;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.SpoolFiles;
import dev.boltmem.common.Text;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * A JSON body that is first collected and then read, so that no parser waits for a client. It takes room only for what
 * has arrived: on the heap while there is some, and after that in a temporary file.
 */
final class JsonBody extends ServletInputStream {
    /** Up to this, a body counts as part of its request. */
    static final int SMALL_BYTES = 2048;

    private static final int CHUNK_BYTES = 32 << 10;

    /** What all bodies share. */
    record Room(Budget heap, Budget disk) {}

    private final Room room;
    private final long declaredBytes;
    private final long mostBytes;
    private final Deque<ByteBuffer> chunks = new ArrayDeque<>();
    private @Nullable FileChannel spool;
    private long length;
    private long heapBytes;
    private long diskBytes;
    private long position;

    /** {@code declaredBytes} is negative for a chunked body. */
    JsonBody(Room room, long declaredBytes, long mostBytes) {
        Limits.check("Bytes in the body", declaredBytes, mostBytes);
        this.room = room;
        this.declaredBytes = declaredBytes;
        this.mostBytes = mostBytes;
    }

    /** Reads once. Returns false at the body's end. */
    synchronized boolean collect(InputStream from) throws IOException {
        if (length == declaredBytes) {
            return false;
        }
        ByteBuffer chunk = chunkWithRoom();
        byte[] into = chunk == null ? new byte[CHUNK_BYTES / 4] : chunk.array();
        int start = chunk == null ? 0 : chunk.arrayOffset() + chunk.limit();
        int count = from.read(into, start, into.length - start);
        if (count < 0) {
            return false;
        }
        length += count;
        Limits.check("Bytes in the body", length, mostBytes);
        if (chunk == null) {
            spill(ByteBuffer.wrap(into, 0, count));
        } else {
            chunk.limit(start + count);
        }
        return true;
    }

    /** Null once the heap's share has run out. */
    private @Nullable ByteBuffer chunkWithRoom() {
        ByteBuffer last = chunks.peekLast();
        if (last != null && last.limit() < last.capacity()) {
            return last;
        }
        long wanted = last == null ? SMALL_BYTES : CHUNK_BYTES;
        int size = (int) (declaredBytes < 0 ? wanted : Math.min(wanted, declaredBytes - length));
        if (last != null) {
            if (spool != null || !room.heap().tryTake(size)) {
                return null;
            }
            heapBytes += size;
        }
        chunks.add(ByteBuffer.allocate(size).limit(0));
        return chunks.getLast();
    }

    private void spill(ByteBuffer bytes) {
        if (!room.disk().tryTake(bytes.remaining())) {
            throw Problem.of(
                    Code.LIMIT_EXCEEDED,
                    "The JSON bodies that are arriving take over %d bytes, which is the limit. Send fewer at once.",
                    Limits.SPOOLED_BODY_BYTES);
        }
        diskBytes += bytes.remaining();
        try {
            spool = spool == null ? SpoolFiles.open() : spool;
            while (bytes.hasRemaining()) {
                spool.write(bytes);
            }
        } catch (IOException failure) {
            throw Problem.of(
                    Code.NO_ROOM, "A large body waits in a temporary file, which failed: %s.", Text.causeOf(failure));
        }
    }

    synchronized long length() {
        return length;
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public synchronized int read(byte[] into, int offset, int most) throws IOException {
        if (isFinished()) {
            return -1;
        }
        ByteBuffer chunk = chunks.peekFirst();
        int count;
        if (chunk != null) {
            count = Math.min(most, chunk.remaining());
            chunk.get(into, offset, count);
            if (!chunk.hasRemaining()) {
                chunks.removeFirst();
            }
        } else if (spool != null) {
            count = spool.read(ByteBuffer.wrap(into, offset, most), position - (length - diskBytes));
        } else {
            throw new IOException("the request has ended");
        }
        position += count;
        return count;
    }

    @Override
    public synchronized boolean isFinished() {
        return position == length;
    }

    @Override
    public boolean isReady() {
        return true;
    }

    @Override
    public void setReadListener(ReadListener listener) {
        throw new IllegalStateException("the body has arrived already");
    }

    /** May be called again. */
    synchronized void discard() {
        chunks.clear();
        room.heap().giveBack(heapBytes);
        heapBytes = 0;
        if (spool != null) {
            SpoolFiles.close(spool);
            spool = null;
        }
        room.disk().giveBack(diskBytes);
        diskBytes = 0;
    }
}
