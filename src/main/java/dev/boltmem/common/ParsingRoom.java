package dev.boltmem.common;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The heap for JSON that is being parsed, which takes many times its own length. Large texts take turns. There is one
 * for the process, as there is one heap.
 */
public final class ParsingRoom {
    /** A list of empty objects grows this much; segments, 10 times. */
    public static final int ANY_JSON = 24;

    public static final int SEGMENTS = 10;

    private static final int MOST_WAITING = 64;
    private static final int ALL_KIB = (int) (Limits.PARSING_BYTES / Sizes.KIB);
    private static final Semaphore FREE_KIB = new Semaphore(ALL_KIB, true);

    /** Closed when the parsed form has been used. */
    public interface Turn extends AutoCloseable {
        @Override
        void close();
    }

    private ParsingRoom() {}

    /** For a text that cannot be refused: if the turn does not come in time, it goes on without. */
    public static Turn enterAnyway(long textBytes, int growth, long waitMs) {
        Turn turn = await(textBytes, growth, waitMs);
        return turn == null ? () -> {} : turn;
    }

    private static @Nullable Turn await(long textBytes, int growth, long waitMs) {
        int kib = (int) Math.min(ALL_KIB, textBytes * growth / Sizes.KIB);
        try {
            if (FREE_KIB.tryAcquire(kib, waitMs, TimeUnit.MILLISECONDS)) {
                return () -> FREE_KIB.release(kib);
            }
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        }
        return null;
    }

    /** Refuses with 413 if the turn does not come in time, or many wait already. */
    public static Turn enter(long textBytes, int growth, long waitMs) {
        Turn turn = await(textBytes, growth, FREE_KIB.getQueueLength() < MOST_WAITING ? waitMs : 0);
        if (turn != null) {
            return turn;
        }
        throw Problem.of(
                Code.LIMIT_EXCEEDED,
                "Too many large requests are waiting to be parsed. Send fewer at once, or %s.",
                Limits.MORE_HEAP);
    }
}
