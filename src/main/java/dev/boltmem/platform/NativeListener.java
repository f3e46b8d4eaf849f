package dev.boltmem.platform;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A listening Unix or TCP socket. */
public final class NativeListener implements AutoCloseable {
    static {
        Shim.bind(NativeListener.class);
    }

    private final Descriptor descriptor;

    private NativeListener(int result) throws IOException {
        descriptor = new Descriptor(Shim.check(result, "listen"));
    }

    public static NativeListener at(Path path) throws IOException {
        return new NativeListener(bm_unix_listen(path.toString()));
    }

    public static NativeListener at(InetSocketAddress address) throws IOException {
        byte[] ip = address.getAddress().getAddress();
        return new NativeListener(bm_tcp_listen(ip, ip.length, NativeSocket.scopeOf(address), address.getPort()));
    }

    /** Whether a live socket has this path, however busy it is. If not, the file is stale. */
    public static boolean isBound(Path path) throws IOException {
        return Shim.check(bm_unix_is_bound(path.toString()), "connect") != 0;
    }

    public int port() throws IOException {
        int port = bm_local_port(descriptor.acquire());
        descriptor.release();
        return Shim.check(port, "reading the port");
    }

    /** Returns null if nobody came in time. On macOS closing does not wake this, so keep the timeout short. */
    public @Nullable NativeSocket accept(int timeoutMs) throws IOException {
        int fd = bm_accept(descriptor.acquire(), timeoutMs);
        descriptor.release();
        if (fd < 0 && Shim.failure(fd, "accept").is("ETIMEDOUT")) {
            return null;
        }
        return new NativeSocket(new Descriptor(Shim.check(fd, "accept")));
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
    }

    private static native int bm_unix_listen(String path);

    private static native int bm_unix_is_bound(String path);

    private static native int bm_tcp_listen(byte[] ip, int ipSize, int scope, int port);

    private static native int bm_accept(int listener, int timeoutMs);

    private static native int bm_local_port(int fd);

    private static native void bm_shutdown(int fd);
}
