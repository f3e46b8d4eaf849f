package dev.boltmem.client;

import dev.boltmem.client.internal.session.Hold;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/** Copies through shared memory. It is one of the hold's users, so a close on another thread cannot pull the pages away. */
record MappedBytes(Hold hold) implements RegionBytes {
    @Override
    public void read(long offset, ByteBuffer target) {
        target.put(hold.bytes(offset, target.remaining()));
    }

    @Override
    public void write(long offset, ByteBuffer source) {
        hold.bytes(offset, source.remaining()).put(source);
    }

    @Override
    public void readTo(long offset, long length, OutputStream out) throws IOException {
        byte[] piece = RegionBytes.pieceFor(length);
        for (long done = 0; done < length; done += piece.length) {
            int count = (int) Math.min(piece.length, length - done);
            hold.bytes(offset + done, count).get(piece, 0, count);
            out.write(piece, 0, count);
        }
    }

    @Override
    public void writeFrom(long offset, long length, InputStream in) throws IOException {
        byte[] piece = RegionBytes.pieceFor(length);
        for (long done = 0; done < length; done += piece.length) {
            int count = RegionBytes.nextPiece(in, piece, length - done);
            hold.bytes(offset + done, count).put(piece, 0, count);
        }
    }

    @Override
    public void close() {
        hold.users.remove();
    }
}
