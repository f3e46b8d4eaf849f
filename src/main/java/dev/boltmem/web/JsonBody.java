package dev.boltmem.web;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.util.concurrent.TimeUnit;

/** Holds a JSON body to its limits of length and time while the parser reads it. */
final class JsonBody extends ServletInputStream {
    private final HttpServletRequest request;
    private final ServletInputStream in;
    private final Budget allBodies;
    private final long maxBytes;
    private final long deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(Limits.JSON_BODY_MS);
    private long length;

    JsonBody(HttpServletRequest request, Budget allBodies) throws IOException {
        this.request = request;
        this.allBodies = allBodies;
        in = request.getInputStream();
        String path = request.getServletPath();
        maxBytes = path.startsWith("/transfers") || path.startsWith("/syncs")
                ? Limits.TRANSFER_BODY_BYTES
                : Limits.JSON_BODY_BYTES;
        Limits.check("Bytes in the body", request.getContentLengthLong(), maxBytes);
    }

    @Override
    public int read() {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] into, int offset, int wanted) {
        try {
            int count = in.read(into, offset, wanted);
            if (count > 0) {
                allBodies.take(count);
                length += count;
            }
            Limits.check("Bytes in the body", length, maxBytes);
            if (System.nanoTime() - deadlineNanos > 0) {
                throw unfinished();
            }
            return count;
        } catch (IOException broken) {
            throw unfinished();
        }
    }

    private Problem unfinished() {
        Problem problem = Problem.invalid(
                "The body broke off after %d bytes, or took over %d ms to arrive. Check its Content-Length or its"
                        + " chunks.",
                length, Limits.JSON_BODY_MS);
        request.setAttribute(ProblemReportValve.CAUSE, problem);
        return problem;
    }

    void release() {
        allBodies.giveBack(length);
    }

    @Override
    public boolean isFinished() {
        return in.isFinished();
    }

    @Override
    public boolean isReady() {
        return in.isReady();
    }

    @Override
    public void setReadListener(ReadListener listener) {
        in.setReadListener(listener);
    }
}
