package dev.boltmem.broadcast;

import static java.util.Objects.requireNonNull;

import dev.boltmem.model.Model.Member;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How much of a broadcast one node has, which is what the next node in the tree may fetch from it. */
final class Replica {
    /** A region's id on this node, and how many of its first bytes are there. */
    private record Copy(String id, long bytes) {}

    final String node;
    private final Map<String, Copy> byOriginalId = new HashMap<>();
    private boolean unreliable;

    Replica(String node) {
        this.node = node;
    }

    synchronized void has(Member original, String id, long bytes) {
        byOriginalId.put(original.id(), new Copy(id, bytes));
        notifyAll();
    }

    synchronized boolean hasAtLeast(Member original, long bytes) {
        Copy copy = byOriginalId.get(original.id());
        return copy != null && copy.bytes() >= bytes;
    }

    /** From now on nobody should wait for this node. */
    synchronized void markUnreliable() {
        unreliable = true;
        notifyAll();
    }

    /** Returns the copy's id once it has these bytes, or null if it will not. The node's own deadlines bound this. */
    synchronized @Nullable String await(Member original, long bytes) throws InterruptedException {
        while (!unreliable && !hasAtLeast(original, bytes)) {
            wait();
        }
        return unreliable
                ? null
                : requireNonNull(byOriginalId.get(original.id())).id();
    }
}
