package dev.boltmem.memory;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The free ranges of some slabs: best fit on the way out, coalesced on the way in. Not thread-safe. */
public final class FreeRanges {
    private record Key(long length, long slab, long offset) {
        static final Comparator<Key> SMALLEST_FIRST = Comparator.comparingLong(Key::length)
                .thenComparingLong(Key::slab)
                .thenComparingLong(Key::offset);

        static Key of(Range range) {
            return new Key(range.length(), range.slab().sequence(), range.offset());
        }
    }

    private final NavigableMap<Key, Range> byLength = new TreeMap<>(Key.SMALLEST_FIRST);
    private final Map<Slab, NavigableMap<Long, Range>> byOffset = new LinkedHashMap<>();

    /** Takes the front of the smallest range that is large enough. */
    @Nullable
    public Range take(long length) {
        Map.Entry<Key, Range> fit = byLength.ceilingEntry(new Key(length, Long.MIN_VALUE, 0));
        if (fit == null) {
            return null;
        }
        Range free = fit.getValue();
        unlist(free);
        if (free.length() > length) {
            list(new Range(free.slab(), free.offset() + length, free.length() - length));
        }
        return new Range(free.slab(), free.offset(), length);
    }

    public void give(Range range) {
        NavigableMap<Long, Range> neighbours = rangesOf(range.slab());
        Map.Entry<Long, Range> before = neighbours.lowerEntry(range.end());
        if (before != null && before.getValue().end() > range.offset()) {
            throw new IllegalStateException("freed twice: " + range.length() + " bytes at " + range.offset());
        }
        long start = range.offset();
        long end = range.end();
        if (before != null && before.getValue().end() == start) {
            start = before.getKey();
            unlist(before.getValue());
        }
        Range after = neighbours.get(end);
        if (after != null) {
            end = after.end();
            unlist(after);
        }
        list(new Range(range.slab(), start, end - start));
    }

    /** Forgets a slab that is wholly free. */
    void remove(Slab slab) {
        unlist(new Range(slab, 0, slab.size()));
        byOffset.remove(slab);
    }

    long largest() {
        return byLength.isEmpty() ? 0 : byLength.lastKey().length();
    }

    private NavigableMap<Long, Range> rangesOf(Slab slab) {
        return byOffset.computeIfAbsent(slab, unlisted -> new TreeMap<>());
    }

    private void list(Range range) {
        byLength.put(Key.of(range), range);
        rangesOf(range.slab()).put(range.offset(), range);
    }

    private void unlist(Range range) {
        byLength.remove(Key.of(range));
        rangesOf(range.slab()).remove(range.offset());
    }
}
