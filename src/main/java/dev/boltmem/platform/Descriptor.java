package dev.boltmem.platform;

import java.io.IOException;

/** A file descriptor. It closes after its last call returns, so that no call meets a reused number. */
public final class Descriptor implements AutoCloseable {
    static {
        Shim.bind(Descriptor.class);
    }

    private final int number;
    private int users = 1;
    private boolean closed;

    Descriptor(int number) {
        this.number = number;
    }

    /** Every acquire needs a {@link #release}. */
    synchronized int acquire() throws IOException {
        if (closed) {
            throw new IOException("closed at this end");
        }
        users++;
        return number;
    }

    synchronized void release() {
        if (--users == 0) {
            bm_close(number);
        }
    }

    /** For a socket. The other end reads the stream's end, whoever else has a copy of this one. */
    public void endOutput() {
        try {
            bm_end_output(acquire());
            release();
        } catch (IOException alreadyClosed) {
            // Which has ended the output too.
        }
    }

    synchronized boolean isClosed() {
        return closed;
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            release();
        }
    }

    private static native int bm_close(int fd);

    private static native void bm_end_output(int fd);
}
