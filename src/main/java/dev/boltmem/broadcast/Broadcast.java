package dev.boltmem.broadcast;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.model.Model.Member;
import dev.boltmem.transfer.Transfer;
import dev.boltmem.transfer.protocol.State;
import io.micrometer.core.instrument.Clock;
import io.swagger.v3.oas.annotations.media.Schema;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sealed regions on their way to several nodes. A node that fails does not stop the others. */
public final class Broadcast {
    /** {@code bytes} counts every node's copy. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @Schema(name = "Broadcast")
    public record View(
            String id,
            @Schema(implementation = State.class) String state,
            String region,
            long bytes,
            long bytesDone,
            long bytesSkipped,
            Instant startedAt,
            double durationMs,
            List<Delivery.View> nodes,
            Problem.@Nullable Body error) {}

    final String id;
    private final String region;
    private final long bytes;
    private final List<Delivery> deliveries = new ArrayList<>();
    private final Clock clock;
    private final long startNanos;
    private final Instant startedAt;
    private final CompletableFuture<Long> endNanos = new CompletableFuture<>();

    /** {@code parents} lists parents first. */
    Broadcast(String id, Delivery.Job job, Map<String, String> parents, Clock clock) {
        this.id = id;
        this.clock = clock;
        region = job.whole().name();
        bytes = parents.size() * job.regions().stream().mapToLong(Member::size).sum();
        startNanos = clock.monotonicTime();
        startedAt = Instant.ofEpochMilli(clock.wallTime());
        job.regions().forEach(each -> job.root().has(each, each.id(), each.size()));
        Map<String, Replica> replicas = new HashMap<>(Map.of(job.root().node, job.root()));
        parents.forEach((node, parent) -> {
            Delivery delivery = new Delivery(node, requireNonNull(replicas.get(parent)), job);
            replicas.put(node, delivery.replica);
            deliveries.add(delivery);
        });
    }

    void start() {
        AtomicInteger running = new AtomicInteger(deliveries.size());
        for (Delivery delivery : deliveries) {
            Threads.start("broadcast", () -> {
                delivery.run();
                if (running.decrementAndGet() == 0) {
                    endNanos.complete(clock.monotonicTime());
                }
            });
        }
    }

    void cancel() {
        deliveries.forEach(Delivery::cancel);
    }

    Stream<Transfer> unsettled() {
        return deliveries.stream().flatMap(delivery -> delivery.unsettled.stream());
    }

    CompletableFuture<?> ended() {
        return endNanos;
    }

    View view() {
        boolean ended = endNanos.isDone();
        List<Delivery.View> nodes = deliveries.stream().map(Delivery::view).toList();
        Problem problem = ended ? problemOf(nodes) : null;
        State state = problem != null ? State.after(problem) : ended ? State.SUCCEEDED : State.RUNNING;
        return new View(
                id,
                state.text(),
                region,
                bytes,
                nodes.stream().mapToLong(Delivery.View::bytesDone).sum(),
                nodes.stream().mapToLong(Delivery.View::bytesSkipped).sum(),
                startedAt,
                (double) TimeUnit.NANOSECONDS.toMicros(endNanos.getNow(clock.monotonicTime()) - startNanos) / 1000,
                nodes,
                problem == null ? null : problem.body());
    }

    private static @Nullable Problem problemOf(List<Delivery.View> nodes) {
        List<Delivery.View> failed =
                nodes.stream().filter(node -> node.error() != null).toList();
        if (failed.isEmpty()) {
            return null;
        }
        Problem first = requireNonNull(failed.get(0).error()).toProblem();
        return Problem.of(
                first.code(),
                "It did not reach %s. %s Running it again sends only what is missing.",
                failed.stream().map(Delivery.View::node).collect(Collectors.joining(", ")),
                first.detail());
    }
}
