package dev.boltmem.client;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/** Copies to and from a region, for the length of one call. The caller has checked the bounds. */
interface RegionBytes extends AutoCloseable {
    int PIECE_BYTES = 256 << 10;

    void read(long offset, ByteBuffer target);

    void write(long offset, ByteBuffer source);

    void readTo(long offset, long length, OutputStream out) throws IOException;

    void writeFrom(long offset, long length, InputStream in) throws IOException;

    @Override
    void close();

    static byte[] pieceFor(long length) {
        return new byte[(int) Math.min(length, PIECE_BYTES)];
    }

    /** Reads the next piece of the {@code left} bytes that the stream still owes, and returns its length. */
    static int nextPiece(InputStream in, byte[] piece, long left) throws IOException {
        int wanted = (int) Math.min(piece.length, left);
        int count = in.readNBytes(piece, 0, wanted);
        if (count < wanted) {
            throw new EOFException("The input ended " + (left - count) + " bytes early.");
        }
        return count;
    }
}
