package dev.boltmem.cache;

import dev.boltmem.common.Limits;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The entries of one tier by key, and which of them to evict next. Not thread-safe.
 *
 * <p>Only a leaf that is not pinned can be evicted. Those that a peer has copied go first, and then the one that has
 * been idle for longest, less what {@link ReuseStatistics} allows for its uses. Time is a count of additions and uses,
 * so the order is the same at any rate of requests.
 */
final class Index<T extends Index.Item> {
    static class Item {
        final EntryInfo info;
        private int uses;
        private long lastUse;
        private boolean copiedByPeer;
        private int pins;

        Item(EntryInfo info) {
            this.info = info;
        }

        Key key() {
            return info.key();
        }

        int uses() {
            return uses;
        }

        boolean isPinned() {
            return pins > 0;
        }
    }

    private record Past(int uses, long lastUse, boolean copiedByPeer) {}

    /** How many evicted keys keep their count of uses. The statistics fade over as many additions and uses. */
    private static final long HISTORY = Math.min(1 << 17, Limits.CACHE_ENTRIES / 2);

    private static final Comparator<Item> OLDEST_FIRST = Comparator.comparingLong(item -> item.lastUse);

    private final Map<Key, T> items = new HashMap<>();
    private final Map<Key, Integer> childCounts = new HashMap<>();
    private final List<NavigableSet<T>> leavesByUses = new ArrayList<>();
    private final NavigableSet<T> copiedLeaves = new TreeSet<>(OLDEST_FIRST);
    private final Map<Key, Past> history = new LinkedHashMap<>();
    private final ReuseStatistics statistics = new ReuseStatistics();
    private long now;
    private long bytes;

    Index() {
        while (leavesByUses.size() <= ReuseStatistics.MAX_USES) {
            leavesByUses.add(new TreeSet<>(OLDEST_FIRST));
        }
    }

    @Nullable
    T get(@Nullable Key key) {
        return items.get(key);
    }

    @SuppressWarnings("ReferenceEquality")
    boolean contains(T item) {
        return items.get(item.key()) == item;
    }

    Collection<T> all() {
        return items.values();
    }

    int size() {
        return items.size();
    }

    long bytes() {
        return bytes;
    }

    /** The key must be new. {@code uses} are those that it has had elsewhere. */
    void add(T item, int uses) {
        Past past = history.remove(item.key());
        if (past != null && !past.copiedByPeer()) {
            statistics.countReuse(past.uses(), now - past.lastUse());
        }
        stamp(item, Math.max(uses, past == null ? 0 : past.uses() + 1));
        items.put(item.key(), item);
        bytes += item.info.size();
        countChild(item, 1);
        list(item);
    }

    void remove(T item) {
        Item state = item;
        unlist(item);
        items.remove(item.key());
        bytes -= item.info.size();
        countChild(item, -1);
        history.put(item.key(), new Past(state.uses, state.lastUse, state.copiedByPeer));
        if (history.size() > HISTORY) {
            history.remove(history.keySet().iterator().next());
        }
    }

    /** Like {@link #remove}, but leaves no trace of the key. */
    void forget(T item) {
        remove(item);
        history.remove(item.key());
    }

    void countUse(T item) {
        Item state = item;
        unlist(item);
        if (!state.copiedByPeer) {
            statistics.countReuse(state.uses, now - state.lastUse);
        }
        stamp(item, state.uses + 1);
        list(item);
    }

    /** The peer goes on with the prompt, so the cluster loses nothing if this copy goes. */
    void markCopiedByPeer(T item) {
        Item state = item;
        unlist(item);
        if (!state.copiedByPeer) {
            statistics.countReuse(state.uses, now - state.lastUse);
        }
        state.copiedByPeer = true;
        list(item);
    }

    /** Also for an item that is not in the index, or no longer. */
    void changePins(T item, int change) {
        Item state = item;
        unlist(item);
        state.pins += change;
        list(item);
    }

    @Nullable
    T nextToEvict() {
        if (!copiedLeaves.isEmpty()) {
            return copiedLeaves.first();
        }
        T next = null;
        double lowest = Double.POSITIVE_INFINITY;
        for (NavigableSet<T> leaves : leavesByUses) {
            double rank = leaves.isEmpty() ? Double.POSITIVE_INFINITY : rank(leaves.first());
            if (rank < lowest) {
                lowest = rank;
                next = leaves.first();
            }
        }
        return next;
    }

    private double rank(Item item) {
        return (double) item.lastUse + statistics.extraTime(item.uses);
    }

    private void stamp(Item item, int uses) {
        item.uses = Math.min(uses, ReuseStatistics.MAX_USES);
        item.lastUse = ++now;
        item.copiedByPeer = false;
        statistics.countReached(item.uses);
        if (now % HISTORY == 0) {
            statistics.halve();
        }
    }

    private void countChild(T child, int change) {
        Key key = child.info.parent();
        if (key == null) {
            return;
        }
        childCounts.merge(key, change, (count, more) -> count + more == 0 ? null : count + more);
        T parent = items.get(key);
        if (parent != null) {
            unlist(parent);
            list(parent);
        }
    }

    private void list(T item) {
        if (!item.isPinned() && !childCounts.containsKey(item.key()) && contains(item)) {
            leavesLike(item).add(item);
        }
    }

    private void unlist(T item) {
        if (!item.isPinned()) {
            leavesLike(item).remove(item);
        }
    }

    private NavigableSet<T> leavesLike(Item item) {
        return item.copiedByPeer ? copiedLeaves : leavesByUses.get(item.uses);
    }
}
