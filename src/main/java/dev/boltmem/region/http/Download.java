package dev.boltmem.region.http;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.math.BigInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;

/** Streams a region, or one range of it, as a response. */
final class Download implements WriteListener {
    private static final Pattern ONE_RANGE =
            Pattern.compile("bytes\\s*=\\s*(\\d*)\\s*-\\s*(\\d*)\\s*", Pattern.CASE_INSENSITIVE);

    private static final int SOCKET_BUFFER_BYTES = 8192;

    private final HeldStream stream;
    private final ServletOutputStream out;
    private final long end;
    private long position;

    private Download(HeldStream stream, long start, long end) throws IOException {
        this.stream = stream;
        this.out = stream.response.getOutputStream();
        this.position = start;
        this.end = end;
    }

    static void start(HeldStream stream) throws IOException {
        HttpServletResponse response = stream.response;
        long size = stream.hold.region().size();
        String range = stream.request.getHeader(HttpHeaders.RANGE);
        long[] span = range == null ? new long[] {0, size} : parse(range, size, response);
        if (range != null) {
            response.setStatus(HttpStatus.PARTIAL_CONTENT.value());
            response.setHeader(HttpHeaders.CONTENT_RANGE, "bytes " + span[0] + "-" + (span[1] - 1) + "/" + size);
        }
        response.setHeader(HttpHeaders.ACCEPT_RANGES, "bytes");
        response.setContentType(MediaType.APPLICATION_OCTET_STREAM_VALUE);
        response.setContentLengthLong(span[1] - span[0]);
        if (stream.request.getMethod().equals("HEAD")) {
            stream.release();
            return;
        }
        // The server cuts each write into pieces of this size.
        response.setBufferSize((int) Math.min(SOCKET_BUFFER_BYTES, span[1] - span[0]));
        stream.goAsync();
        Download download = new Download(stream, span[0], span[1]);
        download.out.setWriteListener(download);
    }

    /** Returns the start and the end. Ignoring a bad header, as HTTP allows, would send bytes that nobody asked for. */
    private static long[] parse(String header, long size, HttpServletResponse response) {
        Matcher range = ONE_RANGE.matcher(header);
        if (!range.matches() || (range.group(1).isEmpty() && range.group(2).isEmpty())) {
            throw Problem.invalid(
                    "Range must be one of bytes=FIRST-LAST, bytes=FIRST- and bytes=-COUNT, not %s.",
                    Text.quote(header));
        }
        boolean suffix = range.group(1).isEmpty();
        long start = suffix ? size - atMost(range.group(2), size) : atMost(range.group(1), size);
        long end = suffix || range.group(2).isEmpty() ? size : atMost(range.group(2), size - 1) + 1;
        if (start >= end) {
            response.setHeader(HttpHeaders.CONTENT_RANGE, "bytes */" + size);
            throw Problem.of(Code.OUT_OF_RANGE, "Range %s has no byte in a region of %d.", Text.quote(header), size);
        }
        return new long[] {start, end};
    }

    private static long atMost(String digits, long most) {
        return new BigInteger(digits).min(BigInteger.valueOf(most)).longValue();
    }

    @Override
    public void onWritePossible() throws IOException {
        byte[] chunk = new byte[(int) Math.min(HeldStream.CHUNK_BYTES, end - position)];
        while (out.isReady()) {
            if (position == end) {
                stream.finish();
                return;
            }
            int count = (int) Math.min(chunk.length, end - position);
            stream.access(position, count, window -> window.get(chunk, 0, count));
            if (stream.hold.region().status().failure() != null) {
                // The status line has gone out, so a cut connection is the only way left to say so.
                throw new IOException("the region failed during a download");
            }
            position += count;
            if (position == end) {
                stream.release();
            }
            out.write(chunk, 0, count);
        }
    }

    @Override
    public void onError(Throwable failure) {
        stream.finish();
    }
}
