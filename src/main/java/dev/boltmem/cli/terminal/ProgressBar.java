package dev.boltmem.cli.terminal;

import dev.boltmem.common.Sizes;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Locale;

/** One line on standard error, if that is a terminal. It fits 80 columns, and is erased at the end. */
public final class ProgressBar implements AutoCloseable {
    public static final Duration INTERVAL = Duration.ofMillis(100);

    private static final int CELLS = 20;
    private static final String ERASE_LINE = "\r\033[K";

    private final Streams streams;
    private final long startNanos = System.nanoTime();
    private long drawnNanos = startNanos;
    private long counted;
    private boolean drawn;
    private boolean closed;

    public ProgressBar(Streams streams) {
        this.streams = streams;
    }

    public synchronized void show(long done, long total) {
        long now = System.nanoTime();
        if (closed || !streams.errIsTerminal || total == 0 || now - drawnNanos < INTERVAL.toNanos()) {
            return;
        }
        double part = Math.min(1, (double) done / total);
        int filled = (int) (part * CELLS);
        streams.err.format(
                Locale.ROOT,
                "%s[%s%s] %3d%%  %s of %s  %s/s",
                ERASE_LINE,
                "#".repeat(filled),
                "-".repeat(CELLS - filled),
                (int) (part * 100),
                Sizes.format(done),
                Sizes.format(total),
                Sizes.format((long) (done * 1e9 / (now - startNanos))));
        drawn = true;
        drawnNanos = now;
    }

    public InputStream watching(InputStream source, long total) {
        return new FilterInputStream(source) {
            @Override
            public int read(byte[] bytes, int offset, int most) throws IOException {
                int count = in.read(bytes, offset, most);
                advance(Math.max(0, count), total);
                return count;
            }
        };
    }

    public OutputStream watching(OutputStream target, long total) {
        return new FilterOutputStream(target) {
            @Override
            public void write(byte[] bytes, int offset, int count) throws IOException {
                out.write(bytes, offset, count);
                advance(count, total);
            }
        };
    }

    private synchronized void advance(int count, long total) {
        counted += count;
        show(counted, total);
    }

    @Override
    public synchronized void close() {
        if (drawn && !closed) {
            streams.err.print(ERASE_LINE);
            streams.err.flush();
        }
        closed = true;
    }
}
