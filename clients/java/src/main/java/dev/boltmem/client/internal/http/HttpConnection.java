package dev.boltmem.client.internal.http;

import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.concurrent.Deadline;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.Future;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * One HTTP/1.1 connection. The JDK's clients do not fit: neither bounds a stalled upload, HttpURLConnection loses the
 * reason for a refused one, and HttpClient is slow to start and cannot be closed on Java 17.
 */
public final class HttpConnection {
    /** Well below any server's keep-alive limit, so that a request does not cross a close on its way. */
    private static final Duration MAX_IDLE = Duration.ofSeconds(15);

    // Unlike a plain socket, a channel's socket answers to interrupts.
    private final SocketChannel channel;
    private final int timeoutMs;
    private InputStream in = InputStream.nullInputStream();
    private OutputStream out = OutputStream.nullOutputStream();
    private Deadline idleLimit = Deadline.after(MAX_IDLE);
    private volatile boolean stalled;

    public HttpConnection(int timeoutMs) throws IOException {
        this.channel = SocketChannel.open();
        this.timeoutMs = timeoutMs;
    }

    public void connect(String host, int port, @Nullable SSLSocketFactory tls) throws IOException {
        Socket socket = channel.socket();
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(timeoutMs);
        socket.connect(new InetSocketAddress(InetAddress.getByName(host), port), timeoutMs);
        if (tls != null) {
            SSLSocket secure = (SSLSocket) tls.createSocket(socket, host, port, true);
            SSLParameters parameters = secure.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            secure.setSSLParameters(parameters);
            secure.startHandshake();
            socket = secure;
        }
        in = new BufferedInputStream(socket.getInputStream());
        out = socket.getOutputStream();
    }

    public void write(byte[] bytes, int offset, int count) throws IOException {
        // Sockets have no timeout for writing.
        Future<?> watchdog = Background.after(timeoutMs, () -> {
            stalled = true;
            close();
        });
        try {
            out.write(bytes, offset, count);
        } catch (IOException failure) {
            throw stalled ? new SocketTimeoutException() : failure;
        } finally {
            watchdog.cancel(false);
        }
    }

    public HttpResponse receive(int waitMs) throws IOException {
        channel.socket().setSoTimeout(timeoutMs + waitMs);
        return new HttpResponse(in);
    }

    public void becomeIdle() {
        idleLimit = Deadline.after(MAX_IDLE);
    }

    /** An idle connection has something to read only if the server has closed it. */
    public boolean isReusable() {
        try {
            channel.configureBlocking(false);
            int count = channel.read(ByteBuffer.allocate(1));
            channel.configureBlocking(true);
            return count == 0 && !idleLimit.passed();
        } catch (IOException broken) {
            return false;
        }
    }

    /** Any thread may call it, to end a read or a write. */
    public void close() {
        try {
            channel.close();
        } catch (IOException ignored) {
            // The descriptor is released all the same.
        }
    }
}
