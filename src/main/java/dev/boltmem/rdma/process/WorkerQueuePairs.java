package dev.boltmem.rdma.process;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.platform.QueuePair;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/** The far ends of workers' own RC queue pairs. They only answer READs and WRITEs, so nothing is ever posted. */
final class WorkerQueuePairs {
    private final OwnPort port;
    private final Map<String, QueuePair> byId = new HashMap<>();

    WorkerQueuePairs(OwnPort port) {
        this.port = port;
    }

    /** Throws a problem if the device refuses, and an exception only if it cannot clean up. */
    LinkProtocol.OpenedQueuePair open(LinkProtocol.OpenQueuePair request) throws IOException {
        QueuePair queuePair = null;
        try {
            queuePair = port.createQueuePair(true, 1, true);
            QueuePair.Address local = port.addressOf(queuePair);
            int mtuBytes = Math.min(request.mtuBytes(), port.mtuBytes());
            port.connect(queuePair, local, request.remote(), mtuBytes);
            byId.put(request.id(), queuePair);
            return new LinkProtocol.OpenedQueuePair(local, mtuBytes);
        } catch (IOException refused) {
            if (queuePair != null) {
                queuePair.destroy();
            }
            throw Problem.of(
                    Code.LINK_FAILED,
                    "%s cannot connect a queue pair to GID %s: %s. Check that the device can reach that address.",
                    port.name,
                    Gids.format(request.remote().gid()),
                    refused.getMessage());
        }
    }

    void close(String id) throws IOException {
        QueuePair queuePair = byId.remove(id);
        if (queuePair != null) {
            queuePair.destroy();
        }
    }
}
