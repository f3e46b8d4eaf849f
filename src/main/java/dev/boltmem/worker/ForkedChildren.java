package dev.boltmem.worker;

import dev.boltmem.common.Limits;
import dev.boltmem.platform.Descriptor;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Owner;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/** Holds for the processes that inherit a worker's views. Each child has the writing end of a pipe until it lets go. */
final class ForkedChildren implements AutoCloseable {
    private final OpenSockets open = new OpenSockets("forked children of workers", Limits.FORKED_CHILDREN);
    private final IdleSockets idle;
    private final Holds holds;
    private final ConnectionRecorder recorder;

    ForkedChildren(IdleSockets idle, Holds holds, ConnectionRecorder recorder) {
        this.recorder = recorder;
        this.idle = idle;
        this.holds = holds;
    }

    /** Takes over the pipe's reading end, also when it refuses. */
    void add(Descriptor readingEnd, Owner parent, Holder child, Collection<Hold> inherited, Set<String> slabs) {
        if (inherited.isEmpty()) {
            readingEnd.close();
            return;
        }
        NativeSocket pipe = new NativeSocket(readingEnd);
        ConnectionRecorder.Recorded recorded = recorder.addChild(pipe, parent, slabs);
        try {
            Limits.check("Holds on this node", (long) holds.count() + inherited.size(), Limits.HOLDS);
            open.add(pipe);
        } catch (RuntimeException refused) {
            recorded.end();
            pipe.close();
            throw refused;
        }
        List<Hold> shared =
                inherited.stream().map(hold -> holds.share(hold, child)).toList();
        idle.watch(pipe, () -> {
            if (!open.isClosed()) {
                shared.forEach(Hold::close);
                recorded.end();
            }
            open.removeAndClose(pipe);
        });
    }

    @Override
    public void close() {
        open.close();
    }
}
