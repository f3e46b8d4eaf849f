package dev.boltmem.tcp;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.link.Sources;
import dev.boltmem.platform.Checksum;
import dev.boltmem.platform.IoVector;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import dev.boltmem.region.Hold;
import dev.boltmem.wire.Framing;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** The sending end of a stream: writes straight from the source region to the socket. */
final class BatchSender {
    /** Empties the vector into the socket. */
    @FunctionalInterface
    private interface Flush {
        void run() throws IOException;
    }

    /** Small enough that the checksum's pass leaves the bytes in the cache for the kernel's copy. */
    private static final long WRITE_BYTES = 256 * Sizes.KIB;

    /** Lending takes a system call for each piece, which costs more than copying a smaller one. */
    private static final long MIN_LENT_PIECE_BYTES = 16 * Sizes.KIB;

    private final NativeSocket socket;
    private final Sources sources;
    private final boolean mayLend;
    private final IoVector vector = new IoVector(IoVector.CAPACITY);
    private final Checksum checksum = new Checksum();
    /** A reply's first word, which stays zero, and its last. */
    private final ByteBuffer words = ByteBuffer.allocateDirect(8);

    private final long wordsAddress = RawMemory.addressOf(words);

    BatchSender(NativeSocket socket, Sources sources, boolean mayLend) {
        this.socket = socket;
        this.sources = sources;
        this.mayLend = mayLend && !socket.isEncrypted();
    }

    /** Serves requests until the stream ends. */
    void serve() throws IOException {
        socket.dropUnsentOnClose();
        while (true) {
            ByteBuffer request = nextRequest(StreamFormat.IDLE_TIMEOUT_MS);
            if (!request.hasRemaining()) {
                continue;
            }
            if (request.remaining() % 16 != 8) {
                throw new ProtocolException("a request of " + request.remaining() + " bytes");
            }
            try (Hold source = sources.pin(request.getLong())) {
                answer(addressesAndLengths(request, source), source);
            } catch (Problem refused) {
                socket.write(StreamFormat.refusal(refused), StreamFormat.STALL_TIMEOUT_MS);
            }
        }
    }

    private ByteBuffer nextRequest(int timeoutMs) throws IOException {
        return ByteBuffer.wrap(Framing.CHECKED.read(socket, StreamFormat.MAX_REQUEST_BYTES, timeoutMs));
    }

    /** Joins neighbours. Checks every piece before a byte is sent: a peer is trusted to be ours, not to be right. */
    private static long[] addressesAndLengths(ByteBuffer request, Hold source) {
        long[] pieces = new long[request.remaining() / 8];
        request.asLongBuffer().get(pieces);
        int end = 0;
        for (int i = 0; i < pieces.length; i += 2) {
            long length = pieces[i + 1];
            long address = source.address(pieces[i], length);
            if (end > 0 && address == pieces[end - 2] + pieces[end - 1]) {
                pieces[end - 1] += length;
            } else {
                pieces[end++] = address;
                pieces[end++] = length;
            }
        }
        return Arrays.copyOf(pieces, end);
    }

    private void answer(long[] pieces, Hold source) throws IOException {
        if (!mayLend || !isWorthLending(pieces)) {
            vector.clear();
            vector.add(wordsAddress, 4);
            gather(pieces, this::write);
            writeWithChecksum();
            return;
        }
        SharedMemory memory = source.range().slab().memory();
        Flush lend = () -> {
            socket.lend(vector, memory, StreamFormat.STALL_TIMEOUT_MS);
            vector.clear();
        };
        try {
            vector.clear();
            vector.add(wordsAddress, 4);
            write();
            gather(pieces, lend);
            lend.run();
            writeWithChecksum();
            if (nextRequest(StreamFormat.STALL_TIMEOUT_MS).hasRemaining()) {
                throw new ProtocolException("a request in place of a confirmation");
            }
        } catch (IOException unconfirmed) {
            // Before the hold ends, so that no other region's bytes leave from the lent pages.
            socket.close();
            throw unconfirmed;
        }
    }

    private static boolean isWorthLending(long[] pieces) {
        long bytes = 0;
        for (int i = 1; i < pieces.length; i += 2) {
            bytes += pieces[i];
        }
        return bytes >= Math.max(StreamFormat.MIN_CONFIRMED_BYTES, pieces.length / 2 * MIN_LENT_PIECE_BYTES);
    }

    /** Passes the pieces through the checksum and the vector, and leaves the last of them in the vector. */
    private void gather(long[] pieces, Flush flush) throws IOException {
        checksum.reset();
        long gathered = 0;
        for (int i = 0; i < pieces.length; i += 2) {
            long address = pieces[i];
            for (long left = pieces[i + 1]; left > 0; ) {
                if (gathered == WRITE_BYTES) {
                    flush.run();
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
    }

    private void writeWithChecksum() throws IOException {
        words.putInt(4, checksum.value());
        vector.add(wordsAddress + 4, 4);
        write();
    }

    private void write() throws IOException {
        socket.write(vector, StreamFormat.STALL_TIMEOUT_MS);
        vector.clear();
    }
}
