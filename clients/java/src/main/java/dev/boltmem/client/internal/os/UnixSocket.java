package dev.boltmem.client.internal.os;

import com.sun.jna.Memory;
import dev.boltmem.client.internal.concurrent.Deadline;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.LockSupport;

/** A stream socket that can receive descriptors. One thread at a time uses it, but any may call {@link #hangUp}. */
public final class UnixSocket implements AutoCloseable {
    /** The descriptor is -1 if none came. */
    public record Received(int count, int descriptor) {}

    private static final int BUFFER_BYTES = 64 << 10;
    private static final int SEND_BUFFER_BYTES = 256 << 10;
    private static final int CONTROL_BYTES = 24;
    private static final long SEND_SLICE_MICROSECONDS = 10_000;

    private final Abi abi;
    private final int descriptor;
    private final Memory buffer = new Memory(BUFFER_BYTES);
    private final Memory vector = new Memory(2L * Long.BYTES);
    private final Memory control = new Memory(CONTROL_BYTES);
    private final Memory message = new Memory(Abi.MESSAGE_BYTES);
    private boolean closed;

    public UnixSocket(Abi abi) throws IOException {
        this.abi = abi;
        descriptor = Libc.socket(Abi.AF_UNIX, Abi.SOCK_STREAM | abi.socketCloseOnExec(), 0);
        if (descriptor < 0) {
            throw Libc.lastFailure();
        }
    }

    public void connect(String path, Deadline deadline) throws IOException {
        // This bounds connect and send. O_NONBLOCK would take the variadic fcntl.
        long[] slice = {0, SEND_SLICE_MICROSECONDS};
        if (Libc.setsockopt(descriptor, abi.socketLevel(), abi.sendTimeoutOption(), slice, 2 * Long.BYTES) < 0) {
            throw Libc.lastFailure();
        }
        // macOS gives 8 KiB. The option is an int, which is the first half of the long.
        Libc.setsockopt(
                descriptor, abi.socketLevel(), abi.sendBufferOption(), new long[] {SEND_BUFFER_BYTES}, Integer.BYTES);
        byte[] address = abi.address(path);
        while (Libc.connect(descriptor, address, address.length) < 0) {
            IOException refusal = Libc.lastFailure();
            if (!isBound(address)) {
                throw refusal;
            }
            if (deadline.passed()) {
                throw new SocketTimeoutException("it did not answer in time");
            }
            LockSupport.parkNanos(SEND_SLICE_MICROSECONDS * 1000);
        }
    }

    /** macOS refuses a stream when the backlog is full, just as when nobody listens. A datagram tells the two apart. */
    private boolean isBound(byte[] address) {
        int probe = Libc.socket(Abi.AF_UNIX, Abi.SOCK_DGRAM | abi.socketCloseOnExec(), 0);
        if (probe < 0) {
            return false;
        }
        boolean bound = Libc.connect(probe, address, address.length) < 0 && Libc.errno() == abi.wrongSocketType();
        Libc.close(probe);
        return bound;
    }

    /** After a timeout, the buffer's position says how far it got. The JVM ignores SIGPIPE. */
    public void send(ByteBuffer bytes, Deadline deadline) throws IOException {
        while (bytes.hasRemaining()) {
            byte[] piece = new byte[Math.min(bytes.remaining(), BUFFER_BYTES)];
            bytes.get(bytes.position(), piece);
            long count = Libc.send(descriptor, piece, piece.length, 0);
            if (count < 0) {
                checkWorthRetrying(deadline);
            } else {
                bytes.position(bytes.position() + (int) count);
            }
        }
    }

    /** Reads at least one byte. */
    public Received receive(byte[] bytes, int offset, Deadline deadline) throws IOException {
        while (true) {
            awaitInput(deadline);
            prepareMessage(Math.min(bytes.length - offset, BUFFER_BYTES));
            int count = (int) Libc.recvmsg(descriptor, message, abi.receiveCloseOnExec());
            if (count == 0) {
                throw new EOFException("the broker closed it");
            }
            if (count > 0) {
                buffer.read(0, bytes, offset, count);
                int controlBytes = Math.min(message.getInt(Abi.MESSAGE_CONTROL_LENGTH), CONTROL_BYTES);
                return new Received(count, abi.descriptorIn(control.getByteArray(0, controlBytes)));
            }
            // At the limit on descriptors macOS drops the one that came, and keeps the bytes for the next call.
            if (Libc.errno() != abi.messageTooLong()) {
                checkWorthRetrying(deadline);
            }
        }
    }

    private void prepareMessage(int max) {
        vector.setPointer(0, buffer);
        vector.setLong(Long.BYTES, max);
        control.clear();
        message.clear();
        message.setPointer(Abi.MESSAGE_VECTOR, vector);
        message.setInt(Abi.MESSAGE_VECTOR_COUNT, 1);
        message.setPointer(Abi.MESSAGE_CONTROL, control);
        message.setInt(Abi.MESSAGE_CONTROL_LENGTH, CONTROL_BYTES);
    }

    private void awaitInput(Deadline deadline) throws IOException {
        while (true) {
            int ready = Libc.poll(new int[] {descriptor, Abi.POLLIN}, 1, deadline.pollMs());
            if (ready > 0) {
                return;
            }
            if (ready < 0) {
                checkWorthRetrying(deadline);
            } else if (deadline.passed()) {
                throw new SocketTimeoutException("it did not answer in time");
            }
        }
    }

    private void checkWorthRetrying(Deadline deadline) throws IOException {
        if (Libc.errno() != Abi.EINTR && Libc.errno() != abi.wouldBlock()) {
            throw Libc.lastFailure();
        }
        if (deadline.passed()) {
            throw new SocketTimeoutException("it did not answer in time");
        }
    }

    /** Ends another thread's read. */
    public synchronized void hangUp() {
        if (!closed) {
            Libc.shutdown(descriptor, Abi.SHUT_RDWR);
        }
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            Libc.close(descriptor);
        }
    }
}
