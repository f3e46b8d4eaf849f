package dev.boltmem.client;

import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** Buffers for callers. Java 17 cannot revoke one, so each keeps its hold until the collector finds it unreachable. */
final class Windows {
    private static final long LONGEST_PAUSE_MS = 256;
    private static final AtomicLong LIVE = new AtomicLong();

    private Windows() {}

    /** The caller is one of the hold's users, and has checked the bounds. */
    static ByteBuffer open(Hold hold, long offset, int length, boolean readOnly) {
        // Every slice, duplicate and typed view of a direct buffer refers to the first buffer, so that is the one to
        // watch.
        ByteBuffer root = hold.bytes(offset, length);
        hold.users.tryAdd();
        LIVE.incrementAndGet();
        Background.onceUnreachable(root, () -> {
            hold.users.remove();
            LIVE.decrementAndGet();
        });
        return readOnly ? root.asReadOnlyBuffer().order(root.order()) : root;
    }

    /** A full broker puts no pressure on the heap. So, as the JDK does for direct buffers, collect and try again. */
    static <T> T reclaimingIfFull(Supplier<T> allocate) {
        for (long pauseMs = 1; ; pauseMs *= 4) {
            boolean hadWindows = LIVE.get() > 0;
            try {
                return allocate.get();
            } catch (ApiException.NoRoom full) {
                if (!hadWindows || pauseMs > LONGEST_PAUSE_MS) {
                    throw full;
                }
            }
            if (pauseMs == 1) {
                System.gc();
            }
            try {
                Thread.sleep(pauseMs);
            } catch (InterruptedException interrupt) {
                throw Background.interrupted(interrupt);
            }
        }
    }
}
