package dev.boltmem.transfer;

import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.link.Transport;
import dev.boltmem.peer.Peer;
import dev.boltmem.transfer.protocol.Fallback;
import dev.boltmem.transfer.protocol.Lease;
import dev.boltmem.transfer.protocol.Order;
import dev.boltmem.transfer.protocol.Report;
import dev.boltmem.transfer.protocol.State;
import io.micrometer.core.instrument.Clock;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A transfer at the node that accepted it, which mirrors what the destination's node reports. */
public final class Transfer {
    private static final int RECORD_BYTES = 850;

    final String id;
    final long timeoutMs;
    final boolean isBroadcastChunk;
    /** The destination's node; null for this one. */
    final @Nullable Peer runner;

    private final TransferView.Side source;
    private final TransferView.Side destination;
    /** The source's name, for as long as no report gives it. */
    private final @Nullable String leasedName;

    private final Clock clock;
    private final long startNanos;
    private final long startEpochMs;
    private final Set<CompletableFuture<Transfer>> waiters = Collections.newSetFromMap(new IdentityHashMap<>(2));
    private Consumer<Transfer> onEnd;
    private Report report;
    private long endNanos;
    private volatile boolean settled;

    /** The callback runs once, before any waiter hears of the end. */
    Transfer(Order order, @Nullable Peer runner, Clock clock, Consumer<Transfer> onEnd) {
        this.id = order.id();
        this.timeoutMs = order.timeoutMs();
        this.isBroadcastChunk = order.destination().replicaOf() != null;
        this.runner = runner;
        this.source =
                new TransferView.Side(order.source().node(), order.source().region());
        this.destination = new TransferView.Side(
                order.destination().node(), order.destination().region());
        this.clock = clock;
        this.onEnd = onEnd;
        startNanos = clock.monotonicTime();
        startEpochMs = clock.wallTime();
        Lease lease = order.source().lease();
        leasedName = lease == null ? null : lease.regionName();
        Transport expected = source.node().equals(destination.node())
                ? Transport.LOCAL
                : Objects.requireNonNullElse(order.transport(), Transport.TCP);
        report = new Report(id, State.RUNNING, expected, List.of(), null, null, null, 0, 0, null, null);
    }

    public synchronized Report report() {
        return report;
    }

    /** About what it takes on the heap, which no longer changes once it has ended. */
    synchronized long heapBytes() {
        Problem.Body error = report.error();
        String names = source.region() + destination.region() + report.sourceName() + report.destinationName();
        return RECORD_BYTES
                + names.length()
                + (error == null ? 0 : RECORD_BYTES / 2 + 2L * error.detail().length());
    }

    synchronized long durationNanos() {
        return (report.state() == State.RUNNING ? clock.monotonicTime() : endNanos) - startNanos;
    }

    /** Reports can overtake the first reply, so an older one is dropped. */
    void update(Report latest) {
        if (latest.state() != State.RUNNING) {
            markSettled();
        }
        show(latest);
    }

    /** Whether it is known that no more of its bytes can land. */
    public boolean isSettled() {
        return settled;
    }

    void markSettled() {
        settled = true;
    }

    private void show(Report latest) {
        List<CompletableFuture<Transfer>> toTell;
        synchronized (this) {
            if (report.state() != State.RUNNING
                    || (latest.state() == State.RUNNING && latest.bytesDone() < report.bytesDone())) {
                return;
            }
            report = latest;
            if (latest.state() == State.RUNNING) {
                return;
            }
            endNanos = clock.monotonicTime();
            onEnd.accept(this);
            // The history keeps this record, and must not keep what the callback refers to.
            onEnd = ended -> {};
            toTell = List.copyOf(waiters);
        }
        toTell.forEach(waiter -> waiter.complete(this));
    }

    /** Ends it without the destination's word, which cannot be had. */
    void giveUp(Problem why) {
        String warning = settled || runner == null
                ? ""
                : " Bytes may still land on " + runner.node() + " until a cancel of the transfer succeeds.";
        show(report().endedBy(new Problem(why.code(), why.detail() + warning)));
    }

    /** Completes when the transfer ends. Completing it oneself ends the wait. */
    public synchronized CompletableFuture<Transfer> whenEnded() {
        if (report.state() != State.RUNNING) {
            return CompletableFuture.completedFuture(this);
        }
        CompletableFuture<Transfer> waiter = new CompletableFuture<>();
        waiters.add(waiter);
        Futures.onEnd(waiter, () -> forget(waiter));
        return waiter;
    }

    @SuppressWarnings("CollectionUndefinedEquality") // The set compares by identity.
    private synchronized void forget(CompletableFuture<Transfer> waiter) {
        waiters.remove(waiter);
    }

    private List<String> route() {
        Deque<String> route = new ArrayDeque<>(List.of(destination.node()));
        report.relays().forEach(route::addFirst);
        if (!source.node().equals(destination.node())) {
            route.addFirst(source.node());
        }
        return List.copyOf(route);
    }

    synchronized TransferView view() {
        Fallback fallback = report.fallback();
        return new TransferView(
                id,
                report.state().text(),
                report.transport(),
                route(),
                source,
                destination,
                report.destinationId(),
                report.sourceName() == null ? leasedName : report.sourceName(),
                report.destinationName(),
                report.bytes(),
                report.bytesDone(),
                Instant.ofEpochMilli(startEpochMs),
                (double) TimeUnit.NANOSECONDS.toMicros(durationNanos()) / 1000,
                report.error(),
                fallback == null ? null : fallback.kind(),
                fallback == null ? null : fallback.reason());
    }
}
