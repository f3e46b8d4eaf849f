package dev.boltmem.rdma;

import dev.boltmem.peer.Cable;
import dev.boltmem.peer.Peer;
import io.micrometer.core.instrument.Clock;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a peer's TCP data on a cable that works, also while RDMA on it does not. For the pairing thread. */
final class DataCables {
    private static final Logger LOG = LoggerFactory.getLogger(DataCables.class);
    private static final long KNOCK_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Peer peer;
    private final SystemInterfaces interfaces;
    private final Clock clock;
    private final Map<RdmaLink, Cable> cables = new LinkedHashMap<>();
    private long lastKnockNanos;

    DataCables(Peer peer, SystemInterfaces interfaces, Clock clock) {
        this.peer = peer;
        this.interfaces = interfaces;
        this.clock = clock;
        lastKnockNanos = clock.monotonicTime();
    }

    void add(RdmaLink link, Cable cable) {
        cables.keySet().removeIf(other -> other.port.equals(link.port) && !other.equals(link));
        cables.put(link, cable);
    }

    /** A pulled cable gives its streams no error, but it does take its RDMA link down. Pairing finds it again. */
    void update() {
        if (clock.monotonicTime() - lastKnockNanos >= KNOCK_NANOS) {
            cables.entrySet().removeIf(each -> !each.getKey().isUp() && !interfaces.connects(each.getValue()));
            lastKnockNanos = clock.monotonicTime();
        }
        Cable first = cables.values().stream().findFirst().orElse(null);
        if (!Objects.equals(first, peer.dataCable())) {
            LOG.info(
                    "TCP data to {} goes over {}",
                    peer.node(),
                    first == null ? "its listed address" : first.interfaceName());
            peer.setDataCable(first);
        }
    }
}
