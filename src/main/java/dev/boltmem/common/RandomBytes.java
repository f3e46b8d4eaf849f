package dev.boltmem.common;

import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;

/** Bytes that never repeat and can be produced again, so that any amount is checked without being kept. */
public final class RandomBytes {
    private final long seed = ThreadLocalRandom.current().nextLong();
    private final long size;

    public RandomBytes(long size) {
        this.size = size;
    }

    public InputStream open() {
        return new Source();
    }

    public Comparison compare() {
        return new Comparison();
    }

    private final class Source extends InputStream {
        private final SplittableRandom random = new SplittableRandom(seed);
        private final byte[] block = new byte[64 << 10];
        private long position;

        @Override
        public int read() {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] into, int offset, int room) {
            if (position == size || room == 0) {
                return room == 0 ? 0 : -1;
            }
            int start = (int) (position % block.length);
            if (start == 0) {
                random.nextBytes(block);
            }
            int count = (int) Math.min(Math.min(room, block.length - start), size - position);
            System.arraycopy(block, start, into, offset, count);
            position += count;
            return count;
        }
    }

    /** Takes the bytes that came back, in order. */
    public final class Comparison extends OutputStream {
        private final Source expected = new Source();
        private long matched;
        private boolean differs;

        @Override
        public void write(int next) {
            write(new byte[] {(byte) next}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
            byte[] wanted = new byte[length];
            for (int at = 0; at < length && !differs; ) {
                int count = expected.read(wanted, 0, length - at);
                int mismatch =
                        count < 0 ? 0 : Arrays.mismatch(wanted, 0, count, bytes, offset + at, offset + at + count);
                differs = mismatch >= 0;
                matched += differs ? mismatch : count;
                at += count;
            }
        }

        /** Too few bytes, or too many, differ where the shorter run ends. */
        public Optional<Long> firstDifference() {
            return differs || matched < size ? Optional.of(matched) : Optional.empty();
        }
    }
}
