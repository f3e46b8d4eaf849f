package dev.boltmem.transfer.receive;

import dev.boltmem.peer.Peer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The transfers that one node accepted for one region. They start and end in that order. So that the links never run
 * dry between two layers, one starts as soon as those ahead have asked for all their bytes, if that changes no result.
 */
final class Lane {
    /** The origin is null for this node. */
    record Key(@Nullable Peer origin, String destinationId) {}

    private static final int MAX_STARTED = 8;

    private final Deque<Inbound> started = new ArrayDeque<>();
    private final Deque<Inbound> waiting = new ArrayDeque<>();

    /** Remembered, since comparing segments takes time. */
    private @Nullable Inbound inTheWay;

    void add(Inbound transfer) {
        waiting.add(transfer);
    }

    boolean isEmpty() {
        return started.isEmpty() && waiting.isEmpty();
    }

    List<Inbound> started() {
        return List.copyOf(started);
    }

    /** The transfer that the caller must now start, if there is one. */
    @Nullable
    Inbound takeNext() {
        Inbound next = waiting.peek();
        if (next == null
                || started.size() == MAX_STARTED
                || (inTheWay != null && started.contains(inTheWay))
                || !started.stream().allMatch(Inbound::letsOthersStart)) {
            return null;
        }
        inTheWay = started.stream().filter(next::dependsOn).findFirst().orElse(null);
        if (inTheWay != null) {
            return null;
        }
        started.add(waiting.remove());
        return next;
    }

    /** The first transfer, if all of its bytes are in place. */
    @Nullable
    Inbound firstIfComplete() {
        Inbound first = started.peek();
        return first != null && first.stage() == Inbound.Stage.LANDED && first.failure() == null ? first : null;
    }

    void removeFirst() {
        started.remove();
    }

    /** The first started transfer that has failed, and the started ones behind it. */
    List<Inbound> startedFromFailure() {
        return started.stream()
                .dropWhile(transfer -> transfer.failure() == null)
                .toList();
    }

    /** Takes out a transfer and all behind it, and returns them in order. */
    List<Inbound> removeFrom(Inbound first) {
        Deque<Inbound> removed = new ArrayDeque<>();
        do {
            removed.addFirst(waiting.isEmpty() ? started.removeLast() : waiting.removeLast());
        } while (!removed.getFirst().equals(first));
        if (waiting.isEmpty()) {
            inTheWay = null;
        }
        return new ArrayList<>(removed);
    }
}
