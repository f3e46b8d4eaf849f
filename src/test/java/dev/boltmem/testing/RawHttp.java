package dev.boltmem.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.http.HttpHeaders;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One connection, for what a proper client would not send: half a request, or a malformed one. */
public final class RawHttp implements AutoCloseable {
    private final Socket socket;
    private final InputStream in;

    public RawHttp(Rest broker) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), broker.port());
        socket.setSoTimeout((int) Eventually.PATIENCE.toMillis());
        in = new BufferedInputStream(socket.getInputStream(), 1024);
    }

    /** Sends a request's head. */
    public static RawHttp begin(Rest broker, String call, String... headers) throws IOException {
        RawHttp http = new RawHttp(broker);
        return http.send(call + " HTTP/1.1\r\nHost: localhost\r\n" + String.join("\r\n", headers)
                + (headers.length == 0 ? "\r\n" : "\r\n\r\n"));
    }

    public RawHttp send(String text) throws IOException {
        return send(text.getBytes(ISO_8859_1));
    }

    public RawHttp send(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
        return this;
    }

    public Reply reply() throws IOException {
        int status = Integer.parseInt(line().substring(9, 12));
        Map<String, List<String>> headers = new HashMap<>();
        for (String header = line(); !header.isEmpty(); header = line()) {
            String[] nameAndValue = header.split(": ", 2);
            headers.put(nameAndValue[0], List.of(nameAndValue[1]));
        }
        byte[] body = headers.containsKey("Transfer-Encoding")
                ? chunks()
                : in.readNBytes(Integer.parseInt(
                        headers.getOrDefault("Content-Length", List.of("0")).get(0)));
        return new Reply(status, body, HttpHeaders.of(headers, (name, value) -> true));
    }

    private byte[] chunks() throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        int length;
        do {
            length = Integer.parseInt(line(), 16);
            body.write(in.readNBytes(length));
            line();
        } while (length > 0);
        return body.toByteArray();
    }

    private String line() throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException("the broker closed the connection");
            }
            line.append((char) next);
        }
        return line.toString().replace("\r", "");
    }

    /** Only while no reply is due. */
    public boolean wasClosed() {
        try {
            socket.setSoTimeout(1);
            try {
                return in.read() < 0;
            } finally {
                socket.setSoTimeout((int) Eventually.PATIENCE.toMillis());
            }
        } catch (IOException failure) {
            return !(failure instanceof SocketTimeoutException);
        }
    }

    public void stopSending() throws IOException {
        socket.shutdownOutput();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
