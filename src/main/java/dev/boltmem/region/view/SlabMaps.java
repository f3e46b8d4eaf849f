package dev.boltmem.region.view;

import dev.boltmem.common.Limits;
import dev.boltmem.memory.Range;
import dev.boltmem.memory.Slab;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Draws each slab as a line of text, whose length does not grow with the number of regions. */
public final class SlabMaps {
    @Schema(name = "Slab")
    public record View(String id, long size, long liveBytes, long drainingBytes, String map) {}

    private static final int MAX_PARTS = 256;

    private static final class Drawing {
        final Slab slab;
        final char[] parts;
        long liveBytes;
        long drainingBytes;

        Drawing(Slab slab) {
            this.slab = slab;
            parts = new char[(int) Math.min(MAX_PARTS, slab.size() / Slab.PAGE_BYTES)];
            Arrays.fill(parts, '.');
        }

        void paint(Range range, char mark) {
            Arrays.fill(parts, partAt(range.offset()), partAt(range.end() - 1) + 1, mark);
        }

        private int partAt(long offset) {
            return (int) (offset * parts.length / slab.size());
        }

        View view() {
            return new View(slab.id(), slab.size(), liveBytes, drainingBytes, new String(parts));
        }
    }

    private SlabMaps() {}

    /** A region in a slab that was made since the list was is left out. */
    public static List<View> of(List<Slab> slabs, Regions regions, Holds holds) {
        Map<String, Drawing> drawings = new LinkedHashMap<>();
        slabs.forEach(slab -> drawings.put(slab.id(), new Drawing(slab)));
        for (Region live : regions.list(any -> true, null, Limits.REGIONS).regions()) {
            Drawing drawing = drawings.get(live.range().slab().id());
            if (drawing != null) {
                drawing.paint(live.range(), 'L');
                drawing.liveBytes += live.range().length();
            }
        }
        for (Hold hold : holds.oneForEachDrainingRegion()) {
            Range draining = hold.region().range();
            Drawing drawing = drawings.get(draining.slab().id());
            if (drawing != null) {
                drawing.paint(draining, 'D');
                drawing.drainingBytes += draining.length();
            }
        }
        return drawings.values().stream().map(Drawing::view).toList();
    }
}
