package dev.boltmem.memory;

import dev.boltmem.common.Code;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.platform.MemoryHeadroom;
import dev.boltmem.platform.SharedMemory;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes and retires slabs, with their registrations. */
public final class SlabFactory implements SlabSource {
    private static final Logger LOG = LoggerFactory.getLogger(SlabFactory.class);

    /** Left free for the JVM and the workers to grow into. */
    private static final long SAFETY_MARGIN_BYTES = 128 * Sizes.MIB;

    private final NodeIdentity node;
    private final MemoryHeadroom headroom;
    private final List<Registrar> registrars;
    private final List<Consumer<Slab>> creationListeners = new CopyOnWriteArrayList<>();
    private final List<Consumer<Slab>> retirementListeners = new CopyOnWriteArrayList<>();
    private final AtomicLong lastSequence = new AtomicLong();

    public SlabFactory(NodeIdentity node, MemoryHeadroom headroom, List<Registrar> registrars) {
        this.node = node;
        this.headroom = headroom;
        this.registrars = registrars;
    }

    public void onCreation(Consumer<Slab> listener) {
        creationListeners.add(listener);
    }

    public void onRetirement(Consumer<Slab> listener) {
        retirementListeners.add(listener);
    }

    @Override
    public MemoryHeadroom.Room spareMemory() {
        MemoryHeadroom.Room room = headroom.measure();
        long spare = Math.max(0, room.bytes() - SAFETY_MARGIN_BYTES) & -Slab.PAGE_BYTES;
        return new MemoryHeadroom.Room(spare, room.boundedBy());
    }

    @Override
    public Slab create(long size) {
        long sequence = lastSequence.incrementAndGet();
        Slab slab;
        try {
            slab = new Slab(node.id('s', sequence), sequence, SharedMemory.create(size));
        } catch (IOException failure) {
            throw Problem.of(
                    Code.NO_ROOM, "The system refused a slab of %s: %s.", Sizes.format(size), failure.getMessage());
        }
        registrars.forEach(registrar -> registrar.register(slab));
        creationListeners.forEach(listener -> listener.accept(slab));
        LOG.info("Made slab {} of {}", slab.id(), Sizes.format(size));
        return slab;
    }

    /** For an earlier broker's slab, which keeps its id. */
    public Slab adopt(String id, SharedMemory memory) {
        Slab slab = new Slab(id, lastSequence.incrementAndGet(), memory.size(), memory, true);
        registrars.forEach(registrar -> registrar.register(slab));
        return slab;
    }

    @Override
    public void retire(Slab slab) {
        retirementListeners.forEach(listener -> listener.accept(slab));
        for (int i = registrars.size() - 1; i >= 0; i--) {
            registrars.get(i).unregister(slab);
        }
        slab.unmap();
        LOG.debug("Retired slab {} of {}", slab.id(), Sizes.format(slab.size()));
    }
}
