package dev.boltmem.restart;

import dev.boltmem.cache.SavedEntry;
import dev.boltmem.memory.Slab;
import dev.boltmem.region.Owner;
import dev.boltmem.region.SavedRegion;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** What an earlier broker's journal says. Regions and entries are by their slab's id. */
record KeptState(
        Map<String, List<SavedRegion>> regions,
        Map<String, List<SavedEntry>> entries,
        Map<String, Connection> connections,
        Map<String, LinkProcess> linkProcesses) {
    // The journal's keys start with these.
    static final String REGION = "region/";
    static final String ENTRY = "entry/";
    static final String CONNECTION = "connection/";
    static final String LINK_PROCESS = "link/";

    /** A worker's, or a forked child's pipe, with the slabs in which it has holds. */
    record Connection(Owner owner, Set<String> slabs) {}

    /** A pid is reused, but not with the same start. */
    record LinkProcess(long pid, long startMs) {}

    private record Extent(String slab, long offset, long size) {}

    /** The message of a failure is a clause. */
    static KeptState read(Journal journal, Map<String, Long> slabSizes) throws IOException {
        Collection<SavedRegion> regions = journal.all(REGION, SavedRegion.class).values();
        Collection<SavedEntry> entries = journal.all(ENTRY, SavedEntry.class).values();
        List<Extent> extents = new ArrayList<>();
        regions.forEach(each -> extents.add(
                new Extent(each.slab(), each.offset(), each.description().size())));
        entries.forEach(each -> extents.add(new Extent(each.slab(), each.offset(), each.size())));
        checkApart(extents, slabSizes);
        return new KeptState(
                bySlab(regions, SavedRegion::slab),
                bySlab(entries, SavedEntry::slab),
                journal.all(CONNECTION, Connection.class),
                journal.all(LINK_PROCESS, LinkProcess.class));
    }

    private static <T> Map<String, List<T>> bySlab(Collection<T> all, Function<T, String> slab) {
        return all.stream().collect(Collectors.groupingBy(slab, LinkedHashMap::new, Collectors.toList()));
    }

    private static void checkApart(List<Extent> extents, Map<String, Long> slabSizes) throws IOException {
        extents.sort(Comparator.comparing(Extent::slab).thenComparingLong(Extent::offset));
        Extent last = new Extent("", 0, 0);
        for (Extent extent : extents) {
            long free = extent.slab().equals(last.slab()) ? last.offset() + last.size() : 0;
            if (extent.offset() < free
                    || extent.offset() % Slab.PAGE_BYTES != 0
                    || extent.size() < 1
                    || extent.size() > slabSizes.getOrDefault(extent.slab(), 0L) - extent.offset()) {
                throw new IOException("it puts %d bytes at offset %d of slab %s, where there is no room for them"
                        .formatted(extent.size(), extent.offset(), extent.slab()));
            }
            last = extent;
        }
    }
}
