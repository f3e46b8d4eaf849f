package dev.boltmem.client;

import dev.boltmem.client.internal.model.TensorEntry;
import java.nio.ByteBuffer;
import java.util.List;

/** One tensor of a loaded model. Offsets count from its start, and windows and reads stay within it. */
public final class Tensor {
    private final Region region;
    private final TensorEntry entry;

    Tensor(Region region, TensorEntry entry) {
        this.region = region;
        this.entry = entry;
    }

    public String name() {
        return entry.name();
    }

    /** As numpy and ml_dtypes name it. Types of fewer than 8 bits are packed as in the file. */
    public String dtype() {
        return entry.dtype().numpyName;
    }

    public List<Long> shape() {
        return entry.shape();
    }

    /** In bytes. */
    public long size() {
        return entry.length();
    }

    /** The part that it lies in. */
    public Region region() {
        return region;
    }

    /** Where it starts in its part: a multiple of 16 KiB. */
    public long offset() {
        return entry.offset();
    }

    /** A window on the whole tensor, which must be under 2 GiB. */
    public ByteBuffer window() {
        if (size() > Integer.MAX_VALUE) {
            throw ApiException.invalid("Tensor '" + name() + "' has " + size()
                    + " bytes, more than a ByteBuffer holds. Use window(offset, length).");
        }
        return window(0, (int) size());
    }

    /** Read-only, and otherwise as {@link Region#window(long, int)}. */
    public ByteBuffer window(long offset, int length) {
        return region.window(inPart(offset, length), length);
    }

    /** A copy, which works over HTTP too. */
    public byte[] read(long offset, int length) {
        return region.read(inPart(offset, length), length);
    }

    @Override
    public String toString() {
        return "Tensor " + name() + ", " + dtype() + " of shape " + shape();
    }

    private long inPart(long offset, int length) {
        if (offset < 0 || length < 0 || length > size() - offset) {
            throw ApiException.of(
                    "out_of_range",
                    416,
                    length + " bytes at offset " + offset + " do not lie within tensor '" + name() + "', which has "
                            + size() + ".");
        }
        return entry.offset() + offset;
    }
}
