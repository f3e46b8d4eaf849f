package dev.boltmem.transfer.schedule;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Link;
import dev.boltmem.peer.Peer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Shares the links from one node among its flows. They take turns by batch, over every link that they may use. */
final class Dispatcher {
    private final Supplier<List<Link>> links;
    private final Executor serial;
    private final Deque<Flow> turns = new ArrayDeque<>();
    private final Map<Link, Integer> inFlight = new HashMap<>();

    Dispatcher(Supplier<List<Link>> links, Executor serial) {
        this.links = links;
        this.serial = serial;
    }

    void add(Flow flow) {
        // At the front, so that a small transfer waits for no more than the batches already in flight.
        turns.addFirst(flow);
        reroute(flow);
        endIfOver(flow);
        pump();
    }

    boolean isIdle() {
        return turns.isEmpty();
    }

    void stop(Flow flow, Problem why) {
        flow.stop(why);
        endIfOver(flow);
    }

    void stopAll(Problem why) {
        List.copyOf(turns).forEach(flow -> stop(flow, why));
    }

    void linksChanged() {
        List.copyOf(turns).forEach(this::reroute);
        pump();
    }

    /** Stops the flows that have not moved for their timeout. Waiting for a turn on a moving link is not that. */
    void checkProgress(long nowNanos) {
        long linkQuietNanos = turns.stream()
                .filter(Flow::isFetching)
                .mapToLong(flow -> nowNanos - flow.lastProgressNanos())
                .min()
                .orElse(Long.MAX_VALUE);
        for (Flow flow : List.copyOf(turns)) {
            long quietNanos = nowNanos - flow.lastProgressNanos();
            if (!flow.isFetching() && linkQuietNanos < quietNanos) {
                quietNanos = linkQuietNanos;
                flow.progressed();
            }
            if (TimeUnit.NANOSECONDS.toMillis(quietNanos) > flow.timeoutMs) {
                stop(flow, timedOut(flow));
            }
        }
    }

    private static Problem timedOut(Flow flow) {
        Peer source = flow.route.source();
        return Problem.of(
                Code.TRANSFER_TIMEOUT,
                "No byte came from %s over %s for %d ms. See GET /peers, or raise timeoutMs.",
                source == null ? "this node" : source.node(),
                flow.route.transport().text(),
                flow.timeoutMs);
    }

    private void reroute(Flow flow) {
        try {
            if (flow.wantsBatch()) {
                flow.route.update();
            }
        } catch (Problem noLink) {
            stop(flow, noLink);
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
        for (Iterator<Flow> waiting = turns.iterator(); waiting.hasNext(); ) {
            Flow flow = waiting.next();
            if (flow.wantsBatch() && flow.route.allows(link)) {
                waiting.remove();
                turns.addLast(flow);
                Batch batch = flow.nextBatch(link);
                inFlight.merge(link, 1, Integer::sum);
                Futures.then(
                        batch.settled(),
                        done -> serial.execute(() -> settled(flow, link, batch, null)),
                        problem -> serial.execute(() -> settled(flow, link, batch, problem)));
                link.fetch(batch);
                return true;
            }
        }
        return false;
    }

    private void settled(Flow flow, Link link, Batch batch, @Nullable Problem problem) {
        inFlight.computeIfPresent(link, (same, count) -> count == 1 ? null : count - 1);
        flow.settled(batch, problem);
        if (problem != null) {
            reroute(flow);
        }
        endIfOver(flow);
        pump();
    }

    private void endIfOver(Flow flow) {
        if (flow.canEnd() && turns.removeLastOccurrence(flow)) {
            // As a task of its own: what follows may start another flow, and a long lane must not deepen the stack.
            serial.execute(flow::end);
        }
    }
}
