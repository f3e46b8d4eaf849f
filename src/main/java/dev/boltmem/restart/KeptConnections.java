package dev.boltmem.restart;

import dev.boltmem.common.NodeIdentity;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Owner;
import dev.boltmem.restart.keeper.Item;
import dev.boltmem.restart.keeper.KeeperLink;
import dev.boltmem.worker.ConnectionRecorder;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Gives the keeper a copy of each worker's connection. A worker closes its end only when it has no view left, so the
 * next broker learns from the copy what this one would have, whatever the client's release or its container.
 */
final class KeptConnections implements ConnectionRecorder {
    private final NodeIdentity node;
    private final KeeperLink keeper;
    private final Journal journal;
    private final AdoptedMemory adopted;
    private final Map<Owner, Integer> counts = new ConcurrentHashMap<>();
    private final AtomicLong lastId = new AtomicLong();

    KeptConnections(NodeIdentity node, KeeperLink keeper, Journal journal, AdoptedMemory adopted) {
        this.node = node;
        this.keeper = keeper;
        this.journal = journal;
        this.adopted = adopted;
    }

    final class Kept implements Recorded {
        final Owner owner;
        private final String kind;
        private final String id;
        private Set<String> slabs;

        /** For one that the keeper and the journal have. */
        Kept(String kind, String id, KeptState.Connection saved) {
            this.kind = kind;
            this.id = id;
            owner = saved.owner();
            slabs = saved.slabs();
            if (!isPipe()) {
                counts.merge(owner, 1, Integer::sum);
            }
        }

        boolean isPipe() {
            return kind.equals(Item.PIPE);
        }

        Set<String> slabs() {
            return slabs;
        }

        @Override
        public void update(Set<String> now) {
            if (!now.equals(slabs)) {
                slabs = Set.copyOf(now);
                journal.put(KeptState.CONNECTION + id, new KeptState.Connection(owner, slabs));
            }
        }

        @Override
        public boolean end() {
            journal.remove(KeptState.CONNECTION + id);
            keeper.drop(kind + id);
            return !isPipe() && counts.compute(owner, (same, count) -> count == 1 ? null : count - 1) == null;
        }
    }

    @Override
    public Kept addWorker(NativeSocket socket, Owner owner) {
        return add(Item.CONNECTION, socket, new KeptState.Connection(owner, Set.of()));
    }

    @Override
    public Kept addChild(NativeSocket pipe, Owner parent, Set<String> slabs) {
        return add(Item.PIPE, pipe, new KeptState.Connection(parent, Set.copyOf(slabs)));
    }

    private Kept add(String kind, NativeSocket socket, KeptState.Connection saved) {
        String id = node.id('w', lastId.incrementAndGet());
        keeper.put(new Item(kind + id, 0, socket.descriptor()));
        journal.put(KeptState.CONNECTION + id, saved);
        return new Kept(kind, id, saved);
    }

    @Override
    public @Nullable Hold holdAgain(String regionId, Holder holder) {
        return adopted.holdAgain(regionId, holder);
    }
}
