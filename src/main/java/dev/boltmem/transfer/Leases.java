package dev.boltmem.transfer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Sources;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Holds;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The source side: holds each region that a transfer reads from this node, until that transfer or its reader ends. */
public final class Leases implements Sources, PeerService {
    private record Entry(@Nullable Peer reader, Hold hold) {}

    private final Regions regions;
    private final Holds holds;
    private final Map<Long, Entry> entries = new HashMap<>();
    private long lastNumber;

    public Leases(Regions regions, Holds holds) {
        this.regions = regions;
        this.holds = holds;
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc().serve(TransferProtocol.OPEN_SOURCE, request -> open(peer, request.region(), request.transfer()));
        peer.rpc().on(TransferProtocol.CLOSE_SOURCE, lease -> close(peer, lease.number()));
        peer.whenEnded(gone -> closeAllOf(peer));
    }

    Lease open(@Nullable Peer reader, String ref, String transferId) {
        Hold hold = regions.open(ref, Holder.transfer(transferId));
        Region region = hold.region();
        synchronized (this) {
            if (entries.size() < Limits.RUNNING_TRANSFERS) {
                region.countUse();
                entries.put(++lastNumber, new Entry(reader, hold));
                return new Lease(lastNumber, region.id(), region.name(), region.description());
            }
        }
        hold.close();
        throw Problem.of(
                Code.LIMIT_EXCEEDED, "%d transfers read from this node, which is the limit.", Limits.RUNNING_TRANSFERS);
    }

    @Override
    public synchronized Hold pin(@Nullable Peer reader, long lease) {
        Entry entry = entries.get(lease);
        if (entry == null || !Objects.equals(entry.reader(), reader)) {
            throw Problem.of(Code.PEER_UNAVAILABLE, "The source's node has given the transfer up.");
        }
        entry.hold().region().checkNotFailed();
        return holds.share(entry.hold());
    }

    synchronized void close(@Nullable Peer reader, long lease) {
        Entry entry = entries.get(lease);
        if (entry != null && Objects.equals(entry.reader(), reader)) {
            entries.remove(lease);
            entry.hold().close();
        }
    }

    private synchronized void closeAllOf(Peer reader) {
        List.copyOf(entries.keySet()).forEach(lease -> close(reader, lease));
    }
}
