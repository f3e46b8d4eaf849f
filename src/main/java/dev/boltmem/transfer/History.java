package dev.boltmem.transfer;

import dev.boltmem.common.Limits;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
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
    private long endedBytes;

    synchronized void add(Transfer transfer) {
        Limits.check("Running transfers", running.size() + 1L, Limits.RUNNING_TRANSFERS);
        byId.put(transfer.id, transfer);
        running.add(transfer);
    }

    void markEnded(Transfer transfer) {
        Ended latest = new Ended(transfer.id, transfer.heapBytes());
        synchronized (this) {
            running.remove(transfer);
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

    synchronized List<Transfer> newestFirst(int limit, boolean onlyRunning) {
        List<Transfer> all = new ArrayList<>(onlyRunning ? running : byId.values());
        Collections.reverse(all);
        return all.subList(0, Math.min(limit, all.size()));
    }
}
