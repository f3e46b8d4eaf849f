package dev.boltmem.transfer.source;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.link.Sources;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.transfer.protocol.Excerpt;
import dev.boltmem.transfer.protocol.Lease;
import dev.boltmem.transfer.protocol.TransferProtocol;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * The source side: holds each region that a transfer reads from this node, until that transfer or its reader ends. A
 * lease's number is random, and any peer that has been told it may read, as a relay must.
 */
public final class Leases implements Sources, PeerService {
    private record Entry(@Nullable Peer reader, Hold hold) {}

    private final Regions regions;
    private final Holds holds;
    private final Map<Long, Entry> entries = new HashMap<>();
    private final SplittableRandom numbers = new SplittableRandom(new SecureRandom().nextLong());

    public Leases(Regions regions, Holds holds) {
        this.regions = regions;
        this.holds = holds;
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc().serve(TransferProtocol.OPEN_SOURCE, request -> openFor(peer, request));
        peer.rpc().on(TransferProtocol.CLOSE_SOURCE, lease -> close(lease.number()));
        peer.whenEnded(gone -> closeAllOf(peer));
    }

    private Lease openFor(Peer reader, TransferProtocol.OpenSource request) {
        Lease lease = open(reader, request.region(), request.transfer(), request.excerpt());
        if (request.codePoints() == null) {
            lease.description().labels().forEach((key, value) -> {
                // The reader would refuse the lease without learning its number, and so never close it.
                if (key.length() > Limits.LABEL_KEY_LENGTH || value.length() > Limits.LABEL_VALUE_LENGTH) {
                    close(lease.number());
                    throw Problem.of(
                            Code.LIMIT_EXCEEDED,
                            "Node %s counts characters such as emoji twice, so for it label %s has a key of %d and a"
                                    + " value of %d, where the limits are %d and %d. Upgrade that node.",
                            reader.node(),
                            Text.quote(key),
                            key.length(),
                            value.length(),
                            Limits.LABEL_KEY_LENGTH,
                            Limits.LABEL_VALUE_LENGTH);
                }
            });
        }
        return lease;
    }

    /** The reader is null for this node. */
    public Lease open(@Nullable Peer reader, String ref, String transferId, Excerpt.@Nullable Span along) {
        Hold hold = regions.open(ref, Holder.transfer(transferId));
        Region region = hold.region();
        // Before the bytes are read, so that an excerpt from before the seal cannot pass for sealed.
        boolean sealed = region.status().sealed();
        Excerpt excerpt = along == null ? null : Excerpt.of(hold, along);
        long number = lend(reader, hold);
        region.countUse();
        return new Lease(number, region.id(), region.name(), region.description(), sealed, excerpt);
    }

    /** Takes over the hold, also when it refuses. */
    public synchronized long lend(@Nullable Peer reader, Hold hold) {
        if (entries.size() >= Limits.RUNNING_TRANSFERS) {
            hold.close();
            throw Problem.of(
                    Code.LIMIT_EXCEEDED,
                    "%d transfers read from this node, which is the limit.",
                    Limits.RUNNING_TRANSFERS);
        }
        if (reader != null && !reader.isAlive()) {
            hold.close();
            throw reader.rpc().ended().join();
        }
        long number;
        do {
            number = numbers.nextLong(Long.MAX_VALUE);
        } while (entries.putIfAbsent(number, new Entry(reader, hold)) != null);
        return number;
    }

    @Override
    public synchronized Hold pin(long lease) {
        Entry entry = entries.get(lease);
        if (entry == null) {
            throw Problem.of(Code.PEER_UNAVAILABLE, "The source's node has given the transfer up.");
        }
        entry.hold().region().checkNotFailed();
        return holds.share(entry.hold());
    }

    public synchronized void close(long lease) {
        Entry entry = entries.remove(lease);
        if (entry != null) {
            entry.hold().close();
        }
    }

    private synchronized void closeAllOf(Peer reader) {
        entries.entrySet().stream()
                .filter(entry -> reader.equals(entry.getValue().reader()))
                .map(Map.Entry::getKey)
                .toList()
                .forEach(this::close);
    }
}
