package dev.boltmem.app;

import dev.boltmem.common.Limits;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import java.io.IOException;

/** Stops a body at its limit, for a chunked one that declares no length. */
final class BoundedBody extends ServletInputStream {
    private final ServletInputStream body;
    private final long mostBytes;
    private long bytesRead;

    BoundedBody(ServletInputStream body, long mostBytes) {
        this.body = body;
        this.mostBytes = mostBytes;
    }

    @Override
    public int read() throws IOException {
        int next = body.read();
        count(next < 0 ? 0 : 1);
        return next;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
        int read = body.read(into, offset, length);
        count(Math.max(0, read));
        return read;
    }

    private void count(int bytes) {
        bytesRead += bytes;
        Limits.check("Bytes in the body", bytesRead, mostBytes);
    }

    @Override
    public boolean isFinished() {
        return body.isFinished();
    }

    @Override
    public boolean isReady() {
        return body.isReady();
    }

    @Override
    public void setReadListener(ReadListener listener) {
        body.setReadListener(listener);
    }
}
