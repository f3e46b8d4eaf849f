package dev.boltmem.transfer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Futures;
import dev.boltmem.common.Problem;
import dev.boltmem.peer.Batch;
import dev.boltmem.peer.Link;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Shares the links from one node among its running transfers. They take turns by batch, over every allowed link. */
final class Dispatcher {
    private final Supplier<List<Link>> links;
    private final Executor serial;
    private final Consumer<Inbound> onOver;
    private final Deque<Inbound> turns = new ArrayDeque<>();
    private final Map<Link, Integer> inFlight = new HashMap<>();

    /** The callback gets each transfer once, when it has all its bytes or has stopped, and no batch is in flight. */
    Dispatcher(Supplier<List<Link>> links, Executor serial, Consumer<Inbound> onOver) {
        this.links = links;
        this.serial = serial;
        this.onOver = onOver;
    }

    void add(Inbound transfer) {
        // At the front, so that a small transfer waits for no more than the batches already in flight.
        turns.addFirst(transfer);
        reroute(transfer);
        pump();
    }

    boolean isIdle() {
        return turns.isEmpty();
    }

    void stop(Inbound transfer, Problem why) {
        transfer.stop(why);
        endIfOver(transfer);
    }

    void linksChanged() {
        List.copyOf(turns).forEach(this::reroute);
        pump();
    }

    /** Stops the transfers that have not moved for their timeout. Waiting for a turn on a moving link is not that. */
    void checkProgress(long nowNanos) {
        long linkQuietNanos = turns.stream()
                .filter(Inbound::isFetching)
                .mapToLong(transfer -> nowNanos - transfer.lastProgressNanos())
                .min()
                .orElse(Long.MAX_VALUE);
        for (Inbound transfer : List.copyOf(turns)) {
            long quietNanos = nowNanos - transfer.lastProgressNanos();
            if (!transfer.isFetching() && linkQuietNanos < quietNanos) {
                quietNanos = linkQuietNanos;
            }
            transfer.reportProgress();
            if (TimeUnit.NANOSECONDS.toMillis(quietNanos) > transfer.order.timeoutMs()) {
                stop(transfer, timedOut(transfer));
            }
        }
    }

    private static Problem timedOut(Inbound transfer) {
        return Problem.of(
                Code.TRANSFER_TIMEOUT,
                "No byte came from %s over %s for %d ms. See GET /peers, or raise timeoutMs.",
                transfer.order.source().node(),
                transfer.route().transport().text(),
                transfer.order.timeoutMs());
    }

    private void reroute(Inbound transfer) {
        try {
            if (transfer.wantsBatch()) {
                transfer.route().update();
            }
        } catch (Problem noLink) {
            stop(transfer, noLink);
        }
    }

    /** One batch for each link in a round, so that even a short transfer is spread over all of them. */
    private void pump() {
        for (boolean issued = true; issued; ) {
            issued = false;
            for (Link link : links.get()) {
                issued |= inFlight.getOrDefault(link, 0) < link.window() && issue(link);
            }
        }
    }

    private boolean issue(Link link) {
        for (Iterator<Inbound> waiting = turns.iterator(); waiting.hasNext(); ) {
            Inbound transfer = waiting.next();
            if (transfer.wantsBatch() && transfer.route().allows(link)) {
                waiting.remove();
                turns.addLast(transfer);
                Batch batch = transfer.nextBatch(link);
                inFlight.merge(link, 1, Integer::sum);
                Futures.then(
                        batch.settled(),
                        done -> serial.execute(() -> settled(transfer, link, batch, null)),
                        problem -> serial.execute(() -> settled(transfer, link, batch, problem)));
                link.fetch(batch);
                return true;
            }
        }
        return false;
    }

    private void settled(Inbound transfer, Link link, Batch batch, @Nullable Problem problem) {
        inFlight.computeIfPresent(link, (same, count) -> count == 1 ? null : count - 1);
        transfer.settled(batch, problem);
        if (problem != null) {
            reroute(transfer);
        }
        endIfOver(transfer);
        pump();
    }

    private void endIfOver(Inbound transfer) {
        if (transfer.isOver() && turns.removeLastOccurrence(transfer)) {
            onOver.accept(transfer);
        }
    }
}
