package dev.boltmem.rdma;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** One port's meters. */
final class PortMetrics {
    final Counter restarts;
    private final Map<String, Counter> bytes = new HashMap<>();

    PortMetrics(MeterRegistry meters, String device, Supplier<Number> mrs, Supplier<Number> maxMrs) {
        Tags tags = Tags.of("device", device);
        restarts = Counter.builder("boltmem.link.restarts")
                .description("Restarts of a port's link process")
                .tags(tags)
                .register(meters);
        Gauge.builder("boltmem.verbs.mrs", mrs)
                .description("Memory regions registered with the device, staging buffers included")
                .tags(tags)
                .register(meters);
        Gauge.builder("boltmem.verbs.mrs.limit", maxMrs)
                .description("The most memory regions that the device allows")
                .tags(tags)
                .register(meters);
        for (String direction : List.of("received", "sent")) {
            for (String path : List.of("direct", "staged")) {
                bytes.put(
                        direction + path,
                        Counter.builder("boltmem.rdma")
                                .baseUnit("bytes")
                                .description(
                                        "Payload that the device placed directly, or that was copied through staging")
                                .tags(tags.and("direction", direction, "path", path))
                                .register(meters));
            }
        }
    }

    void count(String direction, long directBytes, long stagedBytes) {
        requireNonNull(bytes.get(direction + "direct")).increment((double) directBytes);
        requireNonNull(bytes.get(direction + "staged")).increment((double) stagedBytes);
    }
}
