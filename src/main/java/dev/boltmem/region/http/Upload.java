package dev.boltmem.region.http;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.region.Region;
import dev.boltmem.web.ClientConnection;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/**
 * Streams a request's body into a region. A body of unknown length goes to an unlinked file first, since one that
 * proves too long must change nothing.
 */
public final class Upload implements ReadListener {
    private final HeldStream stream;
    private final ServletInputStream in;
    private final long offset;
    private final @Nullable FileChannel spool;
    private long received;
    private boolean refused;

    private Upload(HeldStream stream, long offset, @Nullable FileChannel spool) throws IOException {
        this.stream = stream;
        this.in = stream.request.getInputStream();
        this.offset = offset;
        this.spool = spool;
    }

    static void start(HeldStream stream, long offset) throws IOException {
        long length = stream.request.getContentLengthLong();
        stream.hold.region().checkWritable();
        stream.hold.region().checkBounds(offset, 0);
        checkFits(stream.hold.region(), offset, length);
        Upload upload = new Upload(stream, offset, length < 0 ? openSpool(stream) : null);
        stream.hold.beginWrite();
        ClientConnection.of(stream.request).inviteBody();
        stream.goAsync();
        upload.in.setReadListener(upload);
    }

    private static void checkFits(Region region, long offset, long length) {
        if (length > region.size() - offset) {
            throw Problem.of(
                    Code.OUT_OF_RANGE,
                    "The body has at least %d bytes, but region %s has room for %d after offset %d. Nothing was written.",
                    length,
                    region.ref(),
                    region.size() - offset,
                    offset);
        }
    }

    private static FileChannel openSpool(HeldStream stream) {
        try {
            FileChannel spool = SpoolFiles.open();
            stream.onRelease(() -> SpoolFiles.close(spool));
            return spool;
        } catch (IOException failure) {
            throw cannotSpool(failure);
        }
    }

    private static Problem cannotSpool(IOException failure) {
        return Problem.of(
                Code.NO_ROOM,
                "A chunked upload waits in a temporary file, which failed: %s. Send a Content-Length instead.",
                Text.causeOf(failure));
    }

    @Override
    public void onDataAvailable() throws IOException {
        byte[] chunk = new byte[HeldStream.CHUNK_BYTES];
        while (in.isReady()) {
            int count = in.read(chunk);
            if (count < 0) {
                return;
            }
            try {
                if (!refused) {
                    store(chunk, count);
                    received += count;
                }
            } catch (Problem problem) {
                // The rest is read and dropped, or a client that is still sending would see a reset.
                refused = true;
                stream.answer(problem);
            }
        }
    }

    private void store(byte[] chunk, int count) throws IOException {
        stream.hold.region().checkUsable();
        if (spool == null) {
            stream.access(offset + received, count, window -> window.put(chunk, 0, count));
            return;
        }
        checkFits(stream.hold.region(), offset, received + count);
        try {
            for (ByteBuffer rest = ByteBuffer.wrap(chunk, 0, count); rest.hasRemaining(); ) {
                spool.write(rest);
            }
        } catch (IOException failure) {
            throw cannotSpool(failure);
        }
    }

    @Override
    public void onAllDataRead() throws IOException {
        if (refused) {
            stream.finish();
            return;
        }
        try {
            stream.hold.region().checkUsable();
            if (spool != null) {
                copyFrom(spool);
            }
            stream.response.setStatus(HttpStatus.NO_CONTENT.value());
            stream.finish();
        } catch (Problem problem) {
            stream.finishWith(problem);
        }
    }

    private void copyFrom(FileChannel file) throws IOException {
        ByteBuffer chunk = ByteBuffer.allocate(HeldStream.CHUNK_BYTES);
        for (long copied = 0; copied < received; copied += chunk.limit()) {
            if (file.read(chunk.clear(), copied) <= 0) {
                throw cannotSpool(new EOFException("it is shorter than what was written"));
            }
            stream.access(offset + copied, chunk.flip().limit(), window -> window.put(chunk));
        }
    }

    @Override
    public void onError(Throwable failure) {
        if (!stream.response.isCommitted()) {
            stream.response.setStatus(HttpStatus.BAD_REQUEST.value());
        }
        stream.finish();
    }
}
