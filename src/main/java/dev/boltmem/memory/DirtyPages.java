package dev.boltmem.memory;

import java.util.BitSet;
import java.util.concurrent.locks.ReentrantLock;

/** The free pages of one slab that still hold an earlier region's bytes. Pages in use are never listed. */
final class DirtyPages {
    private static final int PAGES_PER_SCRUB = 128;

    private final long slabAddress;
    private final BitSet dirty = new BitSet();
    // Fair, so that a create waits for one step of scrubbing at most.
    private final ReentrantLock lock = new ReentrantLock(true);

    DirtyPages(long slabAddress) {
        this.slabAddress = slabAddress;
    }

    void add(Range freed) {
        lock.lock();
        try {
            dirty.set(page(freed.offset()), page(freed.end()));
        } finally {
            lock.unlock();
        }
    }

    /** Takes a range into use, and zeroes its dirty pages if asked to. */
    void claim(Range range, boolean zeroed) {
        BitSet claimed;
        lock.lock();
        try {
            claimed = dirty.get(page(range.offset()), page(range.end()));
            dirty.clear(page(range.offset()), page(range.end()));
        } finally {
            lock.unlock();
        }
        for (int first = claimed.nextSetBit(0); zeroed && first >= 0; ) {
            int end = claimed.nextClearBit(first);
            zero(range.address(), first, end);
            first = claimed.nextSetBit(end);
        }
    }

    /** Zeroes a few dirty pages. Returns false if there were none. */
    boolean scrubSome() {
        lock.lock();
        try {
            int first = dirty.nextSetBit(0);
            if (first < 0) {
                return false;
            }
            int end = Math.min(dirty.nextClearBit(first), first + PAGES_PER_SCRUB);
            zero(slabAddress, first, end);
            dirty.clear(first, end);
            return true;
        } finally {
            lock.unlock();
        }
    }

    /** After this no scrub touches the slab, so it can be unmapped. */
    void forget() {
        lock.lock();
        try {
            dirty.clear();
        } finally {
            lock.unlock();
        }
    }

    private static void zero(long base, int firstPage, int endPage) {
        Zeroing.zero(base + firstPage * Slab.PAGE_BYTES, (endPage - firstPage) * Slab.PAGE_BYTES);
    }

    private static int page(long offset) {
        return Math.toIntExact(offset / Slab.PAGE_BYTES);
    }
}
