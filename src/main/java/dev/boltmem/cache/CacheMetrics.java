package dev.boltmem.cache;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;

/** What the cache counts, for Prometheus and for {@code GET /cache}. */
final class CacheMetrics {
    enum Source {
        MEMORY,
        DISK,
        PEER
    }

    /** Why a lookup ended before its last key. */
    enum Miss {
        ABSENT,
        PEER_SILENT,
        FETCH_FAILED,
        TIMEOUT,
        NO_ROOM,
        DAMAGED,
        OFF
    }

    enum Eviction {
        FULL,
        REGIONS,
        LOW_MEMORY,
        DISK_FULL
    }

    enum DiskWrite {
        WRITTEN,
        FAILED,
        OVER_BUDGET,
        SKIPPED
    }

    /** A counter for each value of a label. */
    final class Counters<E extends Enum<E>> {
        private final Map<E, Counter> counters = new LinkedHashMap<>();

        private Counters(String name, String description, String label, E[] values) {
            for (E value : values) {
                counters.put(
                        value,
                        Counter.builder(name)
                                .description(description)
                                .tag(label, text(value))
                                .register(meters));
            }
        }

        void count(E value) {
            requireNonNull(counters.get(value)).increment();
        }

        Map<String, Long> view() {
            Map<String, Long> view = new LinkedHashMap<>();
            counters.forEach((value, counter) -> view.put(text(value), (long) counter.count()));
            return view;
        }
    }

    final Counter lookups;
    final Counter tokensSaved;
    final Counter diskWrittenBytes;
    final Counters<Source> hits;
    final Counters<Miss> misses;
    final Counters<Eviction> evictions;
    final Counters<DiskWrite> diskWrites;

    private final MeterRegistry meters;

    CacheMetrics(MeterRegistry meters) {
        this.meters = meters;
        lookups = Counter.builder("boltmem.cache.lookups")
                .description("Lookups in the prefix cache")
                .register(meters);
        tokensSaved = Counter.builder("boltmem.cache.tokens.saved")
                .description("Tokens that hits covered")
                .register(meters);
        diskWrittenBytes = Counter.builder("boltmem.cache.disk.written")
                .description("Entries' bytes written to disk")
                .baseUnit("bytes")
                .register(meters);
        hits = new Counters<>("boltmem.cache.hits", "Entries that lookups found", "source", Source.values());
        misses = new Counters<>(
                "boltmem.cache.misses", "Lookups that ended before their last key", "reason", Miss.values());
        evictions = new Counters<>("boltmem.cache.evictions", "Entries evicted", "reason", Eviction.values());
        diskWrites = new Counters<>(
                "boltmem.cache.disk.writes", "Entries that were due on disk", "outcome", DiskWrite.values());
    }

    void watchTier(Source tier, Supplier<Number> entries, Supplier<Number> bytes, long limitBytes) {
        gauge("boltmem.cache.entries", "Entries in the prefix cache", tier, entries);
        gauge("boltmem.cache.size.bytes", "The bytes of those entries", tier, bytes);
        gauge("boltmem.cache.limit.bytes", "The most that entries may take", tier, () -> limitBytes);
    }

    private void gauge(String name, String description, Source tier, Supplier<Number> value) {
        Gauge.builder(name, value)
                .description(description)
                .tag("tier", text(tier))
                .register(meters);
    }

    static String text(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }
}
