package dev.boltmem.peer;

import dev.boltmem.common.Code;
import dev.boltmem.common.Json;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.region.view.RegionDirectory;
import dev.boltmem.region.view.RegionPage;
import dev.boltmem.region.view.RegionQuery;
import dev.boltmem.region.view.RegionView;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Asks peers about their regions, and answers them about ours. */
public final class PeerDirectories implements RegionDirectory.ByNode, PeerService {
    record Ref(String region) {}

    /** A lookup, and a positive number by which its sender can abandon it. */
    record Ask(
            String region,
            @Nullable Long signal,
            @Nullable Boolean sealed,
            @Nullable Boolean checksum,
            @Nullable Long waitMs,
            @Nullable Long ticket) {}

    record Ticket(long ticket) {}

    private static final Op<Ask, RegionView> GET = new Op<>("region.get", Ask.class, RegionView.class);
    private static final Op<RegionQuery, RegionPage> LIST =
            new Op<>("region.list", RegionQuery.class, RegionPage.class);
    private static final Op<Ref, Message.Empty> DELETE = Op.notice("region.delete", Ref.class);
    private static final Op<Ticket, Message.Empty> ABANDON = Op.notice("region.abandon", Ticket.class);
    private static final AtomicLong LAST_TICKET = new AtomicLong();
    private static final long ANSWER_TIMEOUT_MS = 20_000;
    private static final int PAGE_BYTES = 1 << 20;

    private final Peers peers;
    private final RegionDirectory local;

    public PeerDirectories(Peers peers, RegionDirectory local) {
        this.peers = peers;
        this.local = local;
    }

    @Override
    public void attach(Peer peer) {
        Map<Long, CompletableFuture<RegionView>> waiting = new ConcurrentHashMap<>();
        peer.rpc().serveLater(GET, ask -> answer(ask, waiting));
        peer.rpc().on(ABANDON, ticket -> {
            CompletableFuture<RegionView> answer = waiting.get(ticket.ticket());
            if (answer != null) {
                answer.completeExceptionally(Problem.invalid("The caller has gone."));
            }
        });
        peer.whenEnded(gone -> waiting.values().forEach(answer -> answer.completeExceptionally(gone)));
        peer.rpc().serveLater(DELETE, ref -> local.delete(ref.region()).thenApply(deleted -> Message.EMPTY));
        peer.rpc().serveLater(LIST, query -> local.list(query).thenApply(PeerDirectories::shortened));
    }

    /** A whole page may not fit in a frame, and would hold up the session's other messages. */
    private static RegionPage shortened(RegionPage page) {
        List<RegionView> regions = new ArrayList<>();
        long bytes = 0;
        for (RegionView region : page.regions()) {
            if (bytes >= PAGE_BYTES) {
                return new RegionPage(regions, regions.get(regions.size() - 1).id());
            }
            regions.add(region);
            bytes += Json.MAPPER.writeValueAsBytes(region).length;
        }
        return new RegionPage(regions, page.next());
    }

    private CompletableFuture<RegionView> answer(Ask ask, Map<Long, CompletableFuture<RegionView>> waiting) {
        CompletableFuture<RegionView> answer = local.get(
                new RegionDirectory.Lookup(ask.region(), ask.signal(), ask.sealed(), ask.checksum(), ask.waitMs()));
        long ticket = Objects.requireNonNullElseGet(ask.ticket(), () -> -LAST_TICKET.incrementAndGet());
        waiting.put(ticket, answer);
        Futures.onEnd(answer, () -> waiting.remove(ticket, answer));
        return answer;
    }

    @Override
    public RegionDirectory of(@Nullable String node) {
        return node == null || peers.isSelf(node) ? local : new Remote(peers.reach(node));
    }

    private record Remote(CompletableFuture<Peer> session) implements RegionDirectory {
        @Override
        public CompletableFuture<RegionView> get(Lookup lookup) {
            long waitMs = Objects.requireNonNullElse(lookup.waitMs(), 0L);
            Limits.checkBetween("waitMs", waitMs, 0, Limits.WAIT_MS);
            long ticket = LAST_TICKET.incrementAndGet();
            Ask ask = new Ask(
                    lookup.region(), lookup.signal(), lookup.sealed(), lookup.checksum(), lookup.waitMs(), ticket);
            CompletableFuture<RegionView> call =
                    session.thenCompose(peer -> peer.rpc().call(GET, ask, waitMs + ANSWER_TIMEOUT_MS));
            CompletableFuture<RegionView> answer = call.copy();
            Futures.onEnd(answer, () -> {
                if (!call.isDone()) {
                    Futures.then(session, peer -> peer.rpc().tell(ABANDON, new Ticket(ticket)), never -> {});
                }
            });
            return answer;
        }

        @Override
        public CompletableFuture<RegionPage> list(RegionQuery query) {
            return session.thenCompose(peer -> {
                if (!peer.has(Feature.LISTING)) {
                    throw Problem.of(
                            Code.REQUIREMENT_NOT_MET,
                            "Node %s runs a release that does not list its regions for peers. Upgrade it, or ask it at its own URL.",
                            peer.node());
                }
                return peer.rpc().call(LIST, query, ANSWER_TIMEOUT_MS);
            });
        }

        @Override
        public CompletableFuture<Void> delete(String ref) {
            return session.thenCompose(peer -> peer.rpc().call(DELETE, new Ref(ref), ANSWER_TIMEOUT_MS))
                    .thenAccept(deleted -> {});
        }
    }
}
