package dev.boltmem.cache;

import io.swagger.v3.oas.annotations.media.Schema;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The reply of {@code GET /cache}. */
@Schema(name = "Cache")
public record CacheView(
        String node,
        long entries,
        long bytes,
        long limitBytes,
        long diskEntries,
        long diskBytes,
        long diskLimitBytes,
        long diskWrittenBytes,
        long lookups,
        long tokensSaved,
        Map<String, Long> hits,
        Map<String, Long> misses,
        Map<String, Long> evictions,
        Map<String, Long> diskWrites,
        List<Identity> identities) {

    @Schema(name = "CacheIdentity")
    public record Identity(String identity, long entries, long bytes) {}

    private static final int MAX_IDENTITIES = 100;

    static CacheView of(String node, CacheSettings settings, LocalCache local, CacheMetrics metrics) {
        List<EntryInfo> entries = local.memory.list();
        List<Identity> identities = entries.stream()
                .collect(Collectors.groupingBy(EntryInfo::identity, Collectors.summarizingLong(EntryInfo::size)))
                .entrySet()
                .stream()
                .map(group -> new Identity(
                        group.getKey().hex(),
                        group.getValue().getCount(),
                        group.getValue().getSum()))
                .sorted(Comparator.comparingLong(Identity::bytes).reversed().thenComparing(Identity::identity))
                .limit(MAX_IDENTITIES)
                .toList();
        return new CacheView(
                node,
                entries.size(),
                entries.stream().mapToLong(EntryInfo::size).sum(),
                settings.memoryBytes(),
                local.diskEntries(),
                local.diskBytes(),
                settings.diskBytes(),
                (long) metrics.diskWrittenBytes.count(),
                (long) metrics.lookups.count(),
                (long) metrics.tokensSaved.count(),
                metrics.hits.view(),
                metrics.misses.view(),
                metrics.evictions.view(),
                metrics.diskWrites.view(),
                identities);
    }
}
