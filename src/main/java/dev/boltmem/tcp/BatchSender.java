package dev.boltmem.tcp;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.peer.Sources;
import dev.boltmem.platform.Checksum;
import dev.boltmem.platform.IoVector;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.region.Hold;
import dev.boltmem.wire.Framing;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** The sending end of a stream: writes straight from the source region to the socket. */
final class BatchSender {
    /** Small enough that the checksum's pass leaves the bytes in the cache for the kernel's copy. */
    private static final long WRITE_BYTES = 512 * Sizes.KIB;

    private final NativeSocket socket;

    private final Sources sources;
    private final IoVector vector = new IoVector(IoVector.CAPACITY);
    private final Checksum checksum = new Checksum();
    /** A reply's first word, which stays zero, and its last. */
    private final ByteBuffer words = ByteBuffer.allocateDirect(8);

    private final long wordsAddress = RawMemory.addressOf(words);

    BatchSender(NativeSocket socket, Sources sources) {
        this.socket = socket;

        this.sources = sources;
    }

    /** Serves requests until the stream ends. */
    void serve() throws IOException {
        while (true) {
            ByteBuffer request = ByteBuffer.wrap(
                    Framing.CHECKED.read(socket, StreamFormat.MOST_REQUEST_BYTES, StreamFormat.IDLE_TIMEOUT_MS));
            if (!request.hasRemaining()) {
                continue;
            }
            if (request.remaining() % 16 != 8) {
                throw new ProtocolException("a request of " + request.remaining() + " bytes");
            }
            try (Hold source = sources.pin(request.getLong())) {
                send(addressesAndLengths(request, source));
            } catch (Problem refused) {
                socket.write(StreamFormat.refusal(refused), StreamFormat.STALL_TIMEOUT_MS);
            }
        }
    }

    /** Checks every piece before a byte is sent: a peer is trusted to be ours, not to be right. */
    private static long[] addressesAndLengths(ByteBuffer request, Hold source) {
        long[] pieces = new long[request.remaining() / 8];
        request.asLongBuffer().get(pieces);
        for (int i = 0; i < pieces.length; i += 2) {
            pieces[i] = source.address(pieces[i], pieces[i + 1]);
        }
        return pieces;
    }

    private void send(long[] pieces) throws IOException {
        checksum.reset();
        vector.clear();
        vector.add(wordsAddress, 4);
        long gathered = 0;
        for (int i = 0; i < pieces.length; i += 2) {
            long address = pieces[i];
            for (long left = pieces[i + 1]; left > 0; ) {
                if (gathered == WRITE_BYTES) {
                    flush();
                    gathered = 0;
                }
                long length = Math.min(left, WRITE_BYTES - gathered);
                checksum.add(address, length);
                vector.add(address, length);
                address += length;
                left -= length;
                gathered += length;
            }
        }
        words.putInt(4, checksum.value());
        vector.add(wordsAddress + 4, 4);
        flush();
    }

    private void flush() throws IOException {
        socket.write(vector, StreamFormat.STALL_TIMEOUT_MS);
        vector.clear();
    }
}
