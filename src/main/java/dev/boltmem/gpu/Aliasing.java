package dev.boltmem.gpu;

import dev.boltmem.memory.Slab;
import dev.boltmem.platform.RawMemory;
import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;

/** Proves that two addresses show the same pages, since a framework that copies them also reports success. */
public final class Aliasing {
    private Aliasing() {}

    /** An adopted slab is in use and must not be written to, so only its own address will do. */
    static void prove(Slab slab, long view) throws IOException {
        if (!slab.isAdopted()) {
            prove(slab.address(), view, slab.size());
        } else if (view != slab.address()) {
            throw new IOException(
                    "it is at another address, and a slab from before a restart cannot be tested by writing");
        }
    }

    /** Writes through each view and reads through the other, at the start, the middle and the end. Leaves zeros. */
    public static void prove(long one, long other, long size) throws IOException {
        for (long offset : new long[] {0, size / 2, size - Long.BYTES}) {
            if (!carries(one + offset, other + offset) || !carries(other + offset, one + offset)) {
                throw new IOException("it is a copy, not a view: a write at byte " + offset + " did not show through");
            }
        }
    }

    private static boolean carries(long writtenAt, long readAt) {
        long mark = ThreadLocalRandom.current().nextLong() | 1;
        RawMemory.view(writtenAt, Long.BYTES).putLong(0, mark);
        boolean seen = RawMemory.view(readAt, Long.BYTES).getLong(0) == mark;
        RawMemory.zero(writtenAt, Long.BYTES);
        return seen;
    }
}
