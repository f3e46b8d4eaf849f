package dev.boltmem.cache;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Holds;
import dev.boltmem.transfer.protocol.Segments;
import dev.boltmem.transfer.protocol.TransferProtocol;
import dev.boltmem.transfer.schedule.Dispatchers;
import dev.boltmem.transfer.schedule.Flow;
import dev.boltmem.transfer.schedule.Route;
import dev.boltmem.transfer.source.Leases;
import dev.boltmem.wire.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Both ends of the calls between two nodes' caches. An entry's bytes move as a transfer's do, over any link or relay. */
final class PeerCaches implements PeerService {
    @SuppressWarnings("ArrayRecordComponent")
    record Find(byte[] keys, boolean snapshot) {}

    record Offer(EntryInfo entry, int uses) {}

    record Offers(List<Offer> offers) {}

    record Clear(@Nullable Key identity) {}

    private static final Op<Find, Offers> FIND = new Op<>("cache.find", Find.class, Offers.class);
    private static final Op<EntryInfo, TransferProtocol.LeaseRef> OPEN =
            new Op<>("cache.open", EntryInfo.class, TransferProtocol.LeaseRef.class);
    private static final Op<Clear, LocalCache.Removed> CLEAR =
            new Op<>("cache.clear", Clear.class, LocalCache.Removed.class);

    static final long FIND_TIMEOUT_MS = 250;
    private static final long READ_TIMEOUT_MS = 60_000;
    private static final long STALL_TIMEOUT_MS = 4000;

    private final LocalCache local;
    private final Holds holds;
    private final Leases leases;
    private final Dispatchers dispatchers;
    private final Timers timers;

    PeerCaches(LocalCache local, Holds holds, Leases leases, Dispatchers dispatchers, Timers timers) {
        this.local = local;
        this.holds = holds;
        this.leases = leases;
        this.dispatchers = dispatchers;
        this.timers = timers;
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc()
                .serveLater(
                        FIND,
                        find -> local.isIndexed() ? completedFuture(offers(find)) : local.onReader(() -> offers(find)));
        peer.rpc().serveLater(OPEN, info -> open(peer, info));
        peer.rpc().serveLater(CLEAR, clear -> local.clear(clear.identity()));
    }

    CompletableFuture<Offers> find(Peer peer, Find find) {
        return peer.rpc().call(FIND, find, FIND_TIMEOUT_MS);
    }

    private Offers offers(Find find) {
        List<Offer> offers = new ArrayList<>();
        for (Key key : Key.unpack(find.keys(), find.snapshot())) {
            Entry entry = local.memory.peek(key);
            EntryInfo info = entry != null ? entry.info : local.findOnDisk(key);
            if (info != null) {
                offers.add(new Offer(info, entry != null ? entry.uses() : 0));
            }
        }
        return new Offers(offers);
    }

    /** Gives the peer's name once every byte is in the pinned entry, and fails only once no more can land. */
    CompletableFuture<String> fetch(Peer peer, Entry into) {
        // The peer has a deadline of its own. To give up before it would leave the lease open.
        return peer.rpc().call(OPEN, into.info, Limits.WAIT_MS).thenCompose(lease -> {
            Hold destination = hold(into, peer);
            Flow flow = new Flow(
                    new Route(peer, null),
                    lease.number(),
                    Segments.whole(into.info.size()),
                    destination,
                    STALL_TIMEOUT_MS,
                    timers.clock());
            dispatchers.serial.execute(() -> dispatchers.start(flow));
            Futures.onEnd(flow.over(), () -> {
                destination.close();
                peer.rpc().tell(TransferProtocol.CLOSE_SOURCE, lease);
            });
            return flow.over().thenApply(done -> peer.node());
        });
    }

    private CompletableFuture<TransferProtocol.LeaseRef> open(Peer reader, EntryInfo wanted) {
        Entry inMemory = local.memory.pin(wanted.key());
        CompletableFuture<Entry> pinned =
                inMemory != null ? completedFuture(inMemory) : local.onReader(() -> loadFromDisk(wanted.key()));
        CompletableFuture<Entry> ready = pinned.thenCompose(entry -> entry.loaded.thenApply(source -> entry));
        timers.deadline(ready, READ_TIMEOUT_MS, () -> ready.completeExceptionally(gone()));
        CompletableFuture<TransferProtocol.LeaseRef> lent = ready.thenApply(entry -> {
            if (entry.info.size() != wanted.size()) {
                throw gone();
            }
            local.memory.markCopiedByPeer(entry);
            return new TransferProtocol.LeaseRef(leases.lend(reader, hold(entry, reader)));
        });
        Futures.onEnd(lent, () -> Futures.then(pinned, local.memory::unpin, neverPinned -> {}));
        return lent;
    }

    private Entry loadFromDisk(Key key) {
        EntryInfo info = local.findOnDisk(key);
        Entry entry = info == null ? null : local.loadFromDisk(info);
        if (entry == null) {
            throw gone();
        }
        return entry;
    }

    private static Problem gone() {
        return Problem.of(Code.PEER_UNAVAILABLE, "The peer cannot give the entry now.");
    }

    /** The hold has a pin of its own. */
    private Hold hold(Entry pinned, Peer peer) {
        local.memory.pinAgain(pinned);
        return holds.external(
                PrefixCache.HOLD_NAME,
                pinned.range,
                pinned.info.size(),
                new Holder("transfer", peer.node(), null),
                () -> local.memory.unpin(pinned));
    }

    CompletableFuture<LocalCache.Removed> clear(Peer peer, @Nullable Key identity) {
        return peer.rpc().call(CLEAR, new Clear(identity), LocalCache.CLEAR_MS + READ_TIMEOUT_MS);
    }
}
