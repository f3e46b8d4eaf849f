package dev.boltmem.platform;

import java.io.EOFException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;

/** TLS over another stream. One thread may read while one other writes. */
final class TlsStream implements ByteStream {
    /** A whole number of full records. */
    private static final int PLAIN_BYTES = 128 << 10;

    private static final int SEALED_BYTES = PLAIN_BYTES + (32 << 10);

    /** The JDK's AES-GCM is fastest between arrays, and the shim needs native memory. */
    private static final class Direction {
        final ByteBuffer plain = ByteBuffer.allocate(SEALED_BYTES).limit(0);
        final ByteBuffer sealed = ByteBuffer.allocate(SEALED_BYTES).limit(0);
        final ByteBuffer onWire = ByteBuffer.allocateDirect(SEALED_BYTES);
        private final long address = RawMemory.addressOf(onWire);
        final IoVector vector = new IoVector(1);

        IoVector first(int count) {
            vector.clear();
            vector.add(address, count);
            return vector;
        }
    }

    private final SSLEngine engine;
    private final ByteStream under;
    private final Direction in = new Direction();
    private final Direction out = new Direction();
    /** How many of the caller's bytes are in the records that are being written. */
    private int taken;

    /** Makes the handshake. */
    TlsStream(SSLEngine engine, ByteStream under, int timeoutMs) throws IOException {
        this.engine = engine;
        this.under = under;
        engine.beginHandshake();
        while (engine.getHandshakeStatus() != HandshakeStatus.NOT_HANDSHAKING) {
            boolean moved = switch (engine.getHandshakeStatus()) {
                case NEED_WRAP -> {
                    seal();
                    yield flush(timeoutMs);
                }
                case NEED_TASK -> runTasks();
                default -> openRecord() || fill(timeoutMs);
            };
            if (!moved) {
                throw new SocketTimeoutException("its TLS handshake was silent for " + timeoutMs + " ms");
            }
        }
    }

    @Override
    public long read(IoVector into, int timeoutMs) throws IOException {
        while (!in.plain.hasRemaining()) {
            if (!openRecord() && !fill(timeoutMs)) {
                return 0;
            }
        }
        return into.copyFrom(in.plain);
    }

    /** Returns false if no whole record has arrived. */
    private boolean openRecord() throws IOException {
        SSLEngineResult result;
        try {
            result = engine.unwrap(in.sealed, in.plain.clear());
        } catch (SSLException refused) {
            in.plain.limit(0);
            throw new SSLException(
                    "TLS refused what arrived, which was damaged or tampered with: " + refused.getMessage(), refused);
        }
        in.plain.flip();
        if (result.getStatus() == Status.CLOSED) {
            throw new EOFException("closed at the other end");
        }
        runTasks();
        return result.getStatus() == Status.OK;
    }

    private boolean fill(int timeoutMs) throws IOException {
        int count = (int) under.read(in.first(SEALED_BYTES - in.sealed.remaining()), timeoutMs);
        in.sealed.compact().put(in.onWire.slice(0, count)).flip();
        return count > 0;
    }

    @Override
    public long write(IoVector from, int timeoutMs) throws IOException {
        if (taken == 0) {
            taken = from.copyTo(out.plain.clear().limit(PLAIN_BYTES));
            out.plain.flip();
            seal();
        }
        if (!flush(timeoutMs)) {
            return 0;
        }
        int written = taken;
        taken = 0;
        return written;
    }

    /** Turns all of the plain bytes into records, after any that the engine has of its own. */
    private void seal() throws IOException {
        out.sealed.clear();
        do {
            Status status = engine.wrap(out.plain, out.sealed).getStatus();
            if (status != Status.OK) {
                throw new SSLException("TLS can send no more: " + status);
            }
        } while (out.plain.hasRemaining());
        out.first(out.sealed.position());
        out.onWire.clear().put(out.sealed.flip());
    }

    private boolean flush(int timeoutMs) throws IOException {
        while (!out.vector.isEmpty()) {
            long written = under.write(out.vector, timeoutMs);
            if (written == 0) {
                return false;
            }
            out.vector.consume(written, null);
        }
        return true;
    }

    private boolean runTasks() {
        for (Runnable task = engine.getDelegatedTask(); task != null; task = engine.getDelegatedTask()) {
            task.run();
        }
        return true;
    }
}
