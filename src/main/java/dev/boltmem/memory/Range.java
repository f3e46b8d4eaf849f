package dev.boltmem.memory;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Whole pages of one slab. */
public record Range(Slab slab, long offset, long length) {
    public long address() {
        return slab.address() + offset;
    }

    public long end() {
        return offset + length;
    }

    /** The rest of a slab. The ranges must not overlap. */
    public static List<Range> gapsBetween(Slab slab, List<Range> used) {
        List<Range> gaps = new ArrayList<>();
        long start = 0;
        for (Range range :
                used.stream().sorted(Comparator.comparingLong(Range::offset)).toList()) {
            gaps.add(new Range(slab, start, range.offset - start));
            start = range.end();
        }
        gaps.add(new Range(slab, start, slab.size() - start));
        gaps.removeIf(gap -> gap.length == 0);
        return gaps;
    }
}
