package dev.boltmem.client.internal.http;

import dev.boltmem.client.internal.json.Characters;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** A response's status, and its body as a stream that fails if it is cut short. */
public final class HttpResponse extends InputStream {
    private static final int MAX_LINE_BYTES = 16 << 10;

    private final InputStream in;
    private final int status;
    private final Map<String, String> headers;
    private final long length;
    private boolean moreChunks;
    private long left;

    public HttpResponse(InputStream in) throws IOException {
        this.in = in;
        String first = line();
        if (!first.matches("HTTP/1\\.[01] [0-9]{3}.*")) {
            throw notHttp(first);
        }
        status = Integer.parseInt(first.substring(9, 12));
        headers = fields();
        moreChunks = "chunked".equalsIgnoreCase(headers.get("transfer-encoding"));
        String declared = status == 204 ? "0" : headers.get("content-length");
        length = moreChunks || declared == null ? -1 : size(declared, 10);
        left = moreChunks ? 0 : length;
    }

    public int status() {
        return status;
    }

    /** The body's length, or -1 if it is not known ahead. */
    public long length() {
        return length;
    }

    public boolean leavesConnectionReusable() {
        return left == 0 && !moreChunks && !"close".equalsIgnoreCase(headers.get("connection"));
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] bytes, int offset, int max) throws IOException {
        if (left < 0) {
            return in.read(bytes, offset, max);
        }
        if (left == 0 && moreChunks) {
            startChunk();
        }
        if (left == 0) {
            return max == 0 ? 0 : -1;
        }
        int count = in.read(bytes, offset, (int) Math.min(max, left));
        if (count < 0) {
            throw new EOFException("the answer ended " + left + " bytes early");
        }
        left -= count;
        if (left == 0 && moreChunks) {
            line();
        }
        return count;
    }

    private void startChunk() throws IOException {
        left = size(line().split(";", 2)[0], 16);
        if (left == 0) {
            moreChunks = false;
            fields();
        }
    }

    private Map<String, String> fields() throws IOException {
        Map<String, String> fields = new HashMap<>();
        for (String line = line(); !line.isEmpty(); line = line()) {
            int colon = line.indexOf(':');
            if (colon < 0) {
                throw notHttp(line);
            }
            fields.put(
                    line.substring(0, colon).toLowerCase(Locale.ROOT),
                    line.substring(colon + 1).strip());
        }
        return fields;
    }

    private String line() throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException("it closed the connection");
            }
            if (line.length() == MAX_LINE_BYTES) {
                throw notHttp(line.toString());
            }
            line.append((char) next);
        }
        return line.toString().strip();
    }

    private static long size(String digits, int radix) throws ProtocolException {
        try {
            long size = Long.parseLong(digits, radix);
            if (size >= 0) {
                return size;
            }
        } catch (NumberFormatException malformed) {
            // Reported below.
        }
        throw notHttp(digits);
    }

    private static ProtocolException notHttp(String text) {
        return new ProtocolException(
                "The answer is not HTTP. Is the port a broker's REST port? It has: " + Characters.first(text, 80));
    }
}
