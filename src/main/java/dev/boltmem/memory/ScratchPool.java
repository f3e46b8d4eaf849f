package dev.boltmem.memory;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.platform.MemoryHeadroom;
import io.micrometer.core.instrument.Clock;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Buffers for relayed batches. They are outside the capacity, since a node that holds a model is normally full. */
public final class ScratchPool implements AutoCloseable {
    public static final long BUFFER_BYTES = 4 * Sizes.MIB;

    private static final long SLAB_BYTES = 8 * BUFFER_BYTES;
    private static final int MAX_SLABS = 32;

    private final SlabSource factory;
    private final Clock clock;
    private final List<Slab> slabs = new ArrayList<>();
    private final Deque<Range> free = new ArrayDeque<>();
    private long lastUseNanos;

    public ScratchPool(SlabSource factory, Clock clock) {
        this.clock = clock;
        this.factory = factory;
    }

    /** For one thread at a time. It blocks while a slab is made. */
    public Range take() {
        synchronized (this) {
            if (!free.isEmpty()) {
                return free.pop();
            }
            if (slabs.size() == MAX_SLABS) {
                throw Problem.of(Code.NO_ROOM, "All %s of its buffers are in use.", Sizes.format(bytes()));
            }
        }
        MemoryHeadroom.Room spare = factory.spareMemory();
        if (spare.bytes() < SLAB_BYTES) {
            throw Problem.of(
                    Code.NO_ROOM,
                    "Its buffers need %s, and %s leaves %s to spare.",
                    Sizes.format(SLAB_BYTES),
                    spare.boundedBy(),
                    Sizes.format(spare.bytes()));
        }
        return add(factory.create(SLAB_BYTES));
    }

    private synchronized Range add(Slab slab) {
        slabs.add(slab);
        for (long offset = 0; offset < SLAB_BYTES; offset += BUFFER_BYTES) {
            free.push(new Range(slab, offset, BUFFER_BYTES));
        }
        return free.pop();
    }

    public synchronized void give(Range buffer) {
        free.push(buffer);
        lastUseNanos = clock.monotonicTime();
    }

    public synchronized long bytes() {
        return slabs.size() * SLAB_BYTES;
    }

    synchronized boolean isIdle(Duration timeout) {
        return !slabs.isEmpty()
                && free.size() * BUFFER_BYTES == bytes()
                && clock.monotonicTime() - lastUseNanos >= timeout.toNanos();
    }

    /** Gives all the memory back if no buffer has been out for so long. May block. */
    Allocator.ReleasedSlabs releaseIdle(Duration timeout) {
        List<Slab> idle = new ArrayList<>();
        synchronized (this) {
            if (isIdle(timeout)) {
                idle.addAll(slabs);
                slabs.clear();
                free.clear();
            }
        }
        idle.forEach(factory::retire);
        return new Allocator.ReleasedSlabs(idle.size(), idle.size() * SLAB_BYTES);
    }

    @Override
    public void close() {
        releaseIdle(Duration.ZERO);
    }
}
