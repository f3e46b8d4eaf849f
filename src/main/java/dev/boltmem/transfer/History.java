package dev.boltmem.transfer;

import dev.boltmem.common.Limits;
import dev.boltmem.transfer.protocol.State;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The transfers that this node accepted: all that are running, and the most recent of the rest. */
final class History {
    private record Ended(String id, long heapBytes) {}

    private final Map<String, Transfer> byId = new LinkedHashMap<>();
    private final Set<Transfer> running = new LinkedHashSet<>();
    private final Queue<Ended> ended = new ArrayDeque<>();
    /** Newest first. Failures have a list of their own, so that no run of successes pushes one out. */
    private final Deque<Transfer> latestFailed = new ArrayDeque<>();

    private final Deque<Transfer> latestOthers = new ArrayDeque<>();
    private long endedBytes;

    synchronized void add(Transfer transfer) {
        Limits.check("Running transfers", running.size() + 1L, Limits.RUNNING_TRANSFERS);
        byId.put(transfer.id, transfer);
        running.add(transfer);
    }

    void markEnded(Transfer transfer) {
        Ended latest = new Ended(transfer.id, transfer.heapBytes());
        Deque<Transfer> ofItsKind = transfer.report().state() == State.FAILED ? latestFailed : latestOthers;
        synchronized (this) {
            running.remove(transfer);
            if (!transfer.isBroadcastChunk) {
                ofItsKind.addFirst(transfer);
            }
            if (ofItsKind.size() > Activity.LIST_LENGTH) {
                ofItsKind.removeLast();
            }
            ended.add(latest);
            endedBytes += latest.heapBytes();
            while (ended.size() > Limits.TRANSFER_HISTORY || endedBytes > Limits.TRANSFER_HISTORY_BYTES) {
                Ended oldest = ended.remove();
                endedBytes -= oldest.heapBytes();
                byId.remove(oldest.id());
            }
        }
    }

    /** For a request that was refused, and so never was a transfer. */
    synchronized void forget(Transfer transfer) {
        byId.remove(transfer.id);
        running.remove(transfer);
    }

    synchronized @Nullable Transfer find(String id) {
        return byId.get(id);
    }

    synchronized List<Transfer> running() {
        return List.copyOf(running);
    }

    Activity activity() {
        int runningCount;
        List<Transfer> listed = new ArrayList<>();
        synchronized (this) {
            List<Transfer> whole = running.stream()
                    .filter(transfer -> !transfer.isBroadcastChunk)
                    .toList();
            runningCount = whole.size();
            whole.stream().limit(Activity.LIST_LENGTH).forEach(listed::add);
            listed.addAll(latestFailed);
            listed.addAll(latestOthers);
        }
        // A transfer takes its own lock before this one, so it is read outside.
        return new Activity(runningCount, listed.stream().map(Transfer::view).toList());
    }

    synchronized List<Transfer> newestFirst(int limit, boolean onlyRunning) {
        List<Transfer> all = new ArrayList<>(onlyRunning ? running : byId.values());
        Collections.reverse(all);
        return all.subList(0, Math.min(limit, all.size()));
    }
}
