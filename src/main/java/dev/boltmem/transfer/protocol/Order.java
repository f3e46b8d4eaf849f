package dev.boltmem.transfer.protocol;

import dev.boltmem.link.Transport;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A transfer, as the node that accepted it hands it to the destination's node, which runs it.
 *
 * @param segments flat triples; null for the whole source
 * @param transport the only one allowed; null for {@code auto}
 */
@SuppressWarnings("ArrayRecordComponent")
public record Order(
        String id,
        Source source,
        Destination destination,
        long @Nullable [] segments,
        @Nullable Transport transport,
        @Nullable Long signal,
        boolean seal,
        long timeoutMs) {

    /** A peer's order gets the checks that keep a user's from waiting for ever. */
    public Order {
        TransferRequest.timeoutOf(timeoutMs);
        TransferProtocol.checkCrossesALink(transport);
    }

    /** {@code lease} is set when the accepting node has the source, which saves a round trip. */
    public record Source(
            String node, String region, @Nullable Lease lease) {}

    /**
     * With {@code create}, a null region takes the source's name.
     *
     * @param replicaOf for a broadcast: the region on its first node that this copies. The destination must then be new,
     *     and follows that region rather than its source.
     */
    public record Destination(
            String node,
            @Nullable String region,
            boolean create,
            @Nullable Long ttlSeconds,
            boolean follow,
            @Nullable String replicaOf) {}

    public Order withLease(Lease lease) {
        Source leased = new Source(source.node(), source.region(), lease);
        return new Order(id, leased, destination, segments, transport, signal, seal, timeoutMs);
    }

    /** Whether it asks for a copy of all of a sealed region, which is the same whoever makes it and whenever. */
    public boolean copiesSealed(Lease lease) {
        return destination.create() && segments == null && Objects.equals(lease.sealed(), true);
    }

    /** Whether a consumer may be waiting for this transfer, and so must hear if it fails. */
    public boolean announces() {
        return signal != null || seal;
    }
}
