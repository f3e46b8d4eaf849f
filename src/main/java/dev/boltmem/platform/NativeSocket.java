package dev.boltmem.platform;

import java.io.EOFException;
import java.io.IOException;
import java.lang.ref.Reference;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * A connected Unix or TCP stream. The shim owns sockets because Java 17 cannot pass descriptors. One thread may read
 * while one other writes; any thread may close, which wakes both.
 */
public final class NativeSocket implements AutoCloseable {
    public record Credentials(long userId, long pid) {}

    public record Pair(NativeSocket first, NativeSocket second) {}

    private static final int BUFFER_BYTES = 32 << 10;

    static {
        Shim.bind(NativeSocket.class);
    }

    /** Native memory through which byte arrays go in one direction. */
    private static final class Buffer {
        final ByteBuffer bytes = ByteBuffer.allocateDirect(BUFFER_BYTES);
        final long address = RawMemory.addressOf(bytes);
        final IoVector vector = new IoVector(1);

        IoVector first(int count) {
            vector.clear();
            vector.add(address, count);
            return vector;
        }
    }

    private final Descriptor descriptor;
    private final Buffer incoming = new Buffer();
    private final Buffer outgoing = new Buffer();
    private final ByteBuffer passedSlot =
            ByteBuffer.allocateDirect(4).order(ByteOrder.nativeOrder()).putInt(0, -1);
    private final long passedSlotAddress = RawMemory.addressOf(passedSlot);
    private @Nullable Descriptor passed;
    private volatile ByteStream stream = new ByteStream() {
        @Override
        public long read(IoVector into, int timeoutMs) throws IOException {
            return receive(into, timeoutMs);
        }

        @Override
        public long write(IoVector from, int timeoutMs) throws IOException {
            return send(from, -1, timeoutMs);
        }
    };

    public NativeSocket(Descriptor descriptor) {
        this.descriptor = descriptor;
    }

    public static NativeSocket connect(Path path, int timeoutMs) throws IOException {
        return new NativeSocket(new Descriptor(Shim.check(bm_unix_connect(path.toString(), timeoutMs), "connect")));
    }

    public static NativeSocket connect(InetSocketAddress to, int timeoutMs) throws IOException {
        return connectThrough("", to, timeoutMs);
    }

    /** Connects through the named network interface, whatever the routing table says. */
    public static NativeSocket connectThrough(String interfaceName, InetSocketAddress to, int timeoutMs)
            throws IOException {
        byte[] ip = to.getAddress().getAddress();
        int fd = bm_tcp_connect(ip, ip.length, scopeOf(to), to.getPort(), interfaceName, timeoutMs);
        return new NativeSocket(new Descriptor(Shim.check(fd, "connect")));
    }

    /** Two sockets that are connected to each other. */
    public static Pair pair() throws IOException {
        int[] ends = new int[2];
        Shim.check(bm_socket_pair(ends), "making a pair of sockets");
        return new Pair(new NativeSocket(new Descriptor(ends[0])), new NativeSocket(new Descriptor(ends[1])));
    }

    static int scopeOf(InetSocketAddress address) {
        return address.getAddress() instanceof Inet6Address v6 ? v6.getScopeId() : 0;
    }

    /** Makes the handshake, and encrypts all that follows. It may be done again inside that, as for a tunnel. */
    public void startTls(SSLEngine engine, int timeoutMs) throws IOException {
        stream = new TlsStream(engine, stream, timeoutMs);
    }

    /** If so, its {@link #descriptor} is of no use to a poller or another process. */
    public boolean isEncrypted() {
        return stream instanceof TlsStream;
    }

    /** Reads what has arrived, and leaves it in the vector. Returns 0 if nothing came in time. */
    public long readSome(IoVector into, int timeoutMs) throws IOException {
        return stream.read(into, timeoutMs);
    }

    private long receive(IoVector into, int timeoutMs) throws IOException {
        int fd = descriptor.acquire();
        long count;
        try {
            count = bm_receive(fd, into.address(), into.count(), passedSlotAddress, timeoutMs);
        } finally {
            descriptor.release();
            Reference.reachabilityFence(into);
        }
        if (passedSlot.getInt(0) >= 0) {
            keepPassed(new Descriptor(passedSlot.getInt(0)));
            passedSlot.putInt(0, -1);
        }
        if (count == 0) {
            throw new EOFException("closed at the other end");
        }
        return zeroOnTimeout(count, "read");
    }

    /** Waits for bytes without sleeping, which saves the time that a processor takes to wake. */
    public void busyPoll(int maxMicros) throws IOException {
        bm_stay_awake(descriptor.acquire(), maxMicros);
        descriptor.release();
    }

    /** Fails if the bytes stop coming for longer than the timeout. */
    public byte[] read(int count, int timeoutMs) throws IOException {
        byte[] bytes = new byte[count];
        for (int done = 0; done < count; ) {
            int arrived = readIntoBuffer(Math.min(BUFFER_BYTES, count - done), timeoutMs);
            incoming.bytes.get(0, bytes, done, arrived);
            done += arrived;
        }
        return bytes;
    }

    /** Waits for at least one byte, and returns those that have arrived. */
    public byte[] readAvailable(int timeoutMs) throws IOException {
        byte[] bytes = new byte[readIntoBuffer(BUFFER_BYTES, timeoutMs)];
        incoming.bytes.get(0, bytes);
        return bytes;
    }

    private int readIntoBuffer(int most, int timeoutMs) throws IOException {
        int arrived = (int) readSome(incoming.first(most), timeoutMs);
        if (arrived == 0) {
            throw new SocketTimeoutException("silent for " + timeoutMs + " ms");
        }
        return arrived;
    }

    /** Writes the whole vector. Fails if the other end takes nothing for longer than the timeout. */
    public void write(IoVector from, int timeoutMs) throws IOException {
        while (!from.isEmpty()) {
            from.consume(requireProgress(stream.write(from, timeoutMs), timeoutMs), null);
        }
    }

    /**
     * Writes a vector that lies in the given memory, on Linux without a copy. The bytes must then stay as they are until
     * the other end has read them. It is not for an encrypted socket.
     */
    public void lend(IoVector from, SharedMemory memory, int timeoutMs) throws IOException {
        int file = memory.descriptor().acquire();
        try {
            while (!from.isEmpty()) {
                from.consume(requireProgress(lendSome(from, file, memory.address(), timeoutMs), timeoutMs), null);
            }
        } finally {
            memory.descriptor().release();
        }
    }

    private long lendSome(IoVector from, int file, long fileAddress, int timeoutMs) throws IOException {
        int fd = descriptor.acquire();
        try {
            return zeroOnTimeout(bm_lend(fd, from.address(), from.count(), file, fileAddress, timeoutMs), "write");
        } finally {
            descriptor.release();
            Reference.reachabilityFence(from);
        }
    }

    /** Otherwise the kernel goes on sending after {@link #close}, from pages that were only lent. */
    public void dropUnsentOnClose() throws IOException {
        bm_drop_unsent_on_close(descriptor.acquire());
        descriptor.release();
    }

    public void write(byte[] bytes, int timeoutMs) throws IOException {
        write(bytes, 0, null, timeoutMs);
    }

    /** Writes from an offset to the end. The descriptor travels with the first byte, and stays open here. */
    public void write(byte[] bytes, int offset, @Nullable Descriptor attached, int timeoutMs) throws IOException {
        for (int done = offset; done < bytes.length; ) {
            done += (int)
                    requireProgress(writeSome(bytes, done, done == offset ? attached : null, timeoutMs), timeoutMs);
        }
    }

    /** Returns how many bytes were written, which is 0 if there was no room in time. */
    public int writeSome(byte[] bytes, int offset, @Nullable Descriptor attached, int timeoutMs) throws IOException {
        int count = Math.min(BUFFER_BYTES, bytes.length - offset);
        outgoing.bytes.put(0, bytes, offset, count);
        if (attached == null) {
            return (int) stream.write(outgoing.first(count), timeoutMs);
        }
        int attachedFd = attached.acquire();
        try {
            return (int) send(outgoing.first(count), attachedFd, timeoutMs);
        } finally {
            attached.release();
        }
    }

    private long send(IoVector from, int attachedFd, int timeoutMs) throws IOException {
        int fd = descriptor.acquire();
        try {
            return zeroOnTimeout(bm_send(fd, from.address(), from.count(), attachedFd, timeoutMs), "write");
        } finally {
            descriptor.release();
            Reference.reachabilityFence(from);
        }
    }

    private static long requireProgress(long written, int timeoutMs) throws IOException {
        if (written == 0) {
            throw new SocketTimeoutException("the other end took no bytes for " + timeoutMs + " ms");
        }
        return written;
    }

    private static long zeroOnTimeout(long result, String call) throws IOException {
        // A timeout of our own is told from the kernel's, which ends the connection, by the next call's failure.
        return result < 0 && Shim.failure(result, call).is("ETIMEDOUT") ? 0 : Shim.check(result, call);
    }

    private synchronized void keepPassed(@Nullable Descriptor arrived) {
        if (passed != null) {
            passed.close();
        }
        passed = arrived;
    }

    /** The descriptor that came with the bytes read so far. The caller closes it. */
    public synchronized @Nullable Descriptor takePassed() {
        Descriptor taken = passed;
        passed = null;
        return taken;
    }

    public Credentials credentials() throws IOException {
        long[] userAndPid = new long[2];
        int result = bm_remote_process(descriptor.acquire(), userAndPid);
        descriptor.release();
        Shim.check(result, "reading the caller's user");
        return new Credentials(userAndPid[0], userAndPid[1]);
    }

    public InetAddress remoteAddress() throws IOException {
        byte[] ip = new byte[16];
        int size = bm_remote_ip(descriptor.acquire(), ip);
        descriptor.release();
        return InetAddress.getByAddress(Arrays.copyOf(ip, Shim.check(size, "reading the peer's address")));
    }

    /** For handing the socket to another process. Closing only the descriptor leaves that one's copy connected. */
    public Descriptor descriptor() {
        return descriptor;
    }

    /** The other end reads the stream's end. Unlike {@link #close}, this leaves its own closing to be seen. */
    public void endOutput() {
        descriptor.endOutput();
    }

    /** At this end. */
    public boolean isClosed() {
        return descriptor.isClosed();
    }

    @Override
    public void close() {
        try {
            bm_shutdown(descriptor.acquire());
            descriptor.release();
        } catch (IOException alreadyClosed) {
            return;
        }
        descriptor.close();
        keepPassed(null);
    }

    private static native int bm_unix_connect(String path, int timeoutMs);

    private static native int bm_tcp_connect(
            byte[] ip, int ipSize, int scope, int port, String interfaceName, int timeoutMs);

    private static native long bm_send(int fd, long vectors, int count, int passedFd, int timeoutMs);

    private static native long bm_lend(int fd, long vectors, int count, int file, long fileAddress, int timeoutMs);

    private static native void bm_drop_unsent_on_close(int fd);

    private static native void bm_stay_awake(int fd, int maxMicros);

    private static native long bm_receive(int fd, long vectors, int count, long passedFdAddress, int timeoutMs);

    private static native int bm_remote_process(int fd, long[] userAndPid);

    private static native int bm_remote_ip(int fd, byte[] ip);

    private static native int bm_socket_pair(int[] ends);

    private static native void bm_shutdown(int fd);
}
