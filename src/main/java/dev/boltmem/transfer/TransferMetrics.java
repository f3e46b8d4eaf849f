package dev.boltmem.transfer;

import static java.util.Objects.requireNonNull;

import dev.boltmem.link.Transport;
import dev.boltmem.transfer.protocol.Fallback;
import dev.boltmem.transfer.protocol.Report;
import dev.boltmem.transfer.protocol.State;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** Counts each transfer once, at the node that accepted it. Every series exists from the start, at zero. */
final class TransferMetrics {
    private record Key(Transport transport, State outcome) {}

    private record Series(Counter transfers, Counter bytes, Timer duration) {}

    private static final Duration[] BUCKETS = LongStream.of(
                    250, 1000, 2500, 10_000, 25_000, 100_000, 250_000, 1_000_000, 2_500_000, 10_000_000, 60_000_000)
            .mapToObj(micros -> Duration.ofNanos(micros * 1000))
            .toArray(Duration[]::new);

    private final Map<Key, Series> series = new HashMap<>();
    private final Map<String, Counter> fallbacks = new HashMap<>();

    TransferMetrics(MeterRegistry meters) {
        for (Transport transport : Transport.values()) {
            for (State outcome : EnumSet.complementOf(EnumSet.of(State.RUNNING))) {
                Tags tags = Tags.of("transport", transport.text(), "outcome", outcome.text());
                series.put(new Key(transport, outcome), register(meters, tags));
            }
        }
        for (String kind : Fallback.KINDS) {
            fallbacks.put(
                    kind,
                    Counter.builder("boltmem.transfer.fallbacks")
                            .description("Transfers that were free to use RDMA and used TCP")
                            .tag("reason", kind)
                            .register(meters));
        }
    }

    private static Series register(MeterRegistry meters, Tags tags) {
        return new Series(
                Counter.builder("boltmem.transfers")
                        .description("Transfers that have ended")
                        .tags(tags)
                        .register(meters),
                Counter.builder("boltmem.transfer")
                        .description("Bytes moved and checked by transfers that have ended")
                        .baseUnit("bytes")
                        .tags(tags)
                        .register(meters),
                Timer.builder("boltmem.transfer.duration")
                        .description("Time from accepting a transfer to its end")
                        .serviceLevelObjectives(BUCKETS)
                        .tags(tags)
                        .register(meters));
    }

    void record(Report last, long durationNanos) {
        Series ended = requireNonNull(series.get(new Key(last.transport(), last.state())));
        ended.transfers().increment();
        ended.bytes().increment((double) last.bytesDone());
        ended.duration().record(durationNanos, TimeUnit.NANOSECONDS);
        Counter fallback =
                last.fallback() == null ? null : fallbacks.get(last.fallback().kind());
        if (fallback != null) {
            fallback.increment();
        }
    }
}
