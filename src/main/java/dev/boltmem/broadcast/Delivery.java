package dev.boltmem.broadcast;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.link.Transport;
import dev.boltmem.model.Model.Member;
import dev.boltmem.model.Models;
import dev.boltmem.region.view.RegionDirectory;
import dev.boltmem.transfer.Transfer;
import dev.boltmem.transfer.Transfers;
import dev.boltmem.transfer.protocol.Fallback;
import dev.boltmem.transfer.protocol.Order;
import dev.boltmem.transfer.protocol.Report;
import dev.boltmem.transfer.protocol.State;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * Brings one node a broadcast's regions, on a thread of its own. Each region goes in chunks, each of them a transfer
 * that starts as soon as the parent has it, so all hops work at once.
 */
final class Delivery {
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @Schema(name = "Delivery")
    record View(
            String node,
            String from,
            @Schema(implementation = State.class) String state,
            long bytesDone,
            long bytesSkipped,
            @Nullable Transport transport,
            @Nullable String fallbackKind,
            @Nullable String fallbackReason,
            Problem.@Nullable Body error) {}

    /**
     * What all deliveries of one broadcast share.
     *
     * @param regions the parts, and then the region that was named, so that a node that has it has them too
     * @param checkSource throws if one of them can no longer be sent, as far as this node knows
     * @param transport null for {@code auto}
     */
    record Job(
            List<Member> regions,
            Runnable checkSource,
            Replica root,
            boolean replace,
            @Nullable Transport transport,
            long timeoutMs,
            Transfers transfers,
            RegionDirectory.ByNode directories,
            Models models) {
        Member whole() {
            return regions.get(regions.size() - 1);
        }

        List<Member> parts() {
            return regions.subList(0, regions.size() - 1);
        }
    }

    private record Chunk(Transfer transfer, long end) {}

    private static final int CHUNKS_IN_FLIGHT = 2;
    private static final int CHUNKS_WANTED = 32;
    private static final int MAX_ATTEMPTS = 6;

    /** Long enough in all for the nodes to find a way around one that has died. */
    private static final long RETRY_PAUSE_MS = 1000;

    final Replica replica;
    /** The chunks whose bytes could still land when the last one was started. */
    final Queue<Transfer> unsettled = new ConcurrentLinkedQueue<>();

    private final Job job;
    private final Deque<Chunk> inFlight = new ArrayDeque<>();
    private final Cancellation cancellation = new Cancellation();
    private final NameConflicts conflicts;
    private final Set<Member> sent = new HashSet<>();
    private volatile Replica parent;
    private volatile State state = State.RUNNING;
    private volatile @Nullable Problem failure;
    private volatile @Nullable Report lastChunk;
    private volatile long bytesDone;
    private volatile long bytesSkipped;
    private @Nullable String partialId;

    Delivery(String node, Replica parent, Job job) {
        this.replica = new Replica(node);
        this.parent = parent;
        this.job = job;
        conflicts = new NameConflicts(node, job, cancellation);
    }

    void run() {
        try {
            deliverWithRetries();
            state = State.SUCCEEDED;
        } catch (InterruptedException | RuntimeException stopped) {
            Problem problem = Problem.from(stopped);
            replica.markUnreliable();
            failure = problem;
            state = State.after(problem);
        }
    }

    void cancel() {
        cancellation.cancel();
    }

    /** Each region that arrives starts the count of attempts anew. */
    private void deliverWithRetries() throws InterruptedException {
        int maxCopies = 0;
        for (int attempt = 1; ; attempt++) {
            boolean prepared = false;
            try {
                conflicts.prepare();
                prepared = true;
                deliverMissing();
                return;
            } catch (Problem problem) {
                replica.markUnreliable();
                discardPartial();
                countCopies();
                job.checkSource().run();
                attempt = conflicts.count() > maxCopies ? 1 : attempt;
                maxCopies = Math.max(maxCopies, conflicts.count());
                // A name that was free a moment ago may have gone to another push of the same model.
                if (attempt == MAX_ATTEMPTS || !(mayPass(problem) || (prepared && problem.code() == Code.NAME_TAKEN))) {
                    throw problem;
                }
                // The parent may be what failed. The root always has every byte, and can be reached through others.
                parent = job.root();
                cancellation.pause(RETRY_PAUSE_MS);
            }
        }
    }

    private static boolean mayPass(Problem problem) {
        return switch (problem.code()) {
            case PEER_UNAVAILABLE, PEER_NOT_FOUND, LINK_FAILED, TRANSFER_TIMEOUT, SHUTTING_DOWN -> true;
            // The parent's partial copy was removed, and ours with it.
            case REGION_NOT_FOUND, REGION_GONE, REGION_FAILED -> true;
            default -> false;
        };
    }

    private void countCopies() {
        sent.removeIf(region -> conflicts.copyOf(region) == null);
        bytesDone = sent.stream().mapToLong(Member::size).sum();
        bytesSkipped = job.regions().stream()
                .filter(region -> conflicts.copyOf(region) != null && !sent.contains(region))
                .mapToLong(Member::size)
                .sum();
    }

    private void deliverMissing() throws InterruptedException {
        countCopies();
        for (Member region : job.regions()) {
            String copyId = conflicts.copyOf(region);
            if (copyId != null) {
                replica.has(region, copyId, region.size());
                continue;
            }
            // Once a manifest is there, it goes with any part. So parts that remain until then are the ones it seals
            // in.
            long checkedAt = region.equals(job.whole()) && !job.parts().isEmpty() ? region.size() - 1 : region.size();
            send(region, 0, checkedAt);
            if (checkedAt < region.size()) {
                conflicts.checkPartsRemain();
                send(region, checkedAt, region.size());
            }
            conflicts.delivered(region, requireNonNull(partialId));
            sent.add(region);
            partialId = null;
        }
    }

    /** The region's last byte seals it. */
    private void send(Member region, long from, long to) throws InterruptedException {
        long chunkBytes =
                Math.max(4 * Sizes.MIB, Math.min(64 * Sizes.MIB, Long.highestOneBit(region.size() / CHUNKS_WANTED)));
        long doneBefore = bytesDone - from;
        for (long start = from; start < to || !inFlight.isEmpty(); ) {
            long end = Math.min(to, start + chunkBytes);
            // A finished chunk is passed on before anything else is waited for, or the next node would stand idle.
            boolean canStart = start < to && inFlight.size() < CHUNKS_IN_FLIGHT;
            if (canStart && (inFlight.isEmpty() || parent.hasAtLeast(region, end))) {
                inFlight.add(new Chunk(startChunk(region, start, end), end));
                start = end;
            } else {
                long reached = finishOldestChunk();
                bytesDone = doneBefore + reached;
                replica.has(region, requireNonNull(partialId), reached);
            }
        }
    }

    private Transfer startChunk(Member region, long start, long end) throws InterruptedException {
        String sourceId = parent.await(region, end);
        if (sourceId == null) {
            parent = job.root();
            sourceId = region.id();
        }
        cancellation.check();
        boolean first = partialId == null;
        Order.Source source = new Order.Source(parent.node, sourceId, null);
        Order.Destination destination =
                new Order.Destination(replica.node, first ? region.name() : partialId, first, null, false, region.id());
        long[] segment = {start, start, end - start};
        // Not given up on a cancel: only its answer names the region that must then be removed.
        Transfer transfer = Futures.join(job.transfers()
                .submit(id -> new Order(
                        id,
                        source,
                        destination,
                        segment,
                        job.transport(),
                        null,
                        end == region.size(),
                        job.timeoutMs())));
        unsettled.removeIf(Transfer::isSettled);
        unsettled.add(transfer);
        partialId = first ? transfer.report().destinationId() : partialId;
        throwIfFailed(transfer);
        return transfer;
    }

    private long finishOldestChunk() {
        throwIfFailed(cancellation.await(inFlight.getFirst().transfer().whenEnded()));
        lastChunk = inFlight.getFirst().transfer().report();
        return inFlight.removeFirst().end();
    }

    private static void throwIfFailed(Transfer transfer) {
        Problem.Body error = transfer.report().error();
        if (error != null) {
            throw error.toProblem();
        }
    }

    /** If the node cannot be asked, it removes the region itself when its session with this one ends. */
    private void discardPartial() {
        inFlight.forEach(chunk -> job.transfers().cancellations.request(chunk.transfer()));
        inFlight.forEach(chunk -> Futures.join(chunk.transfer().whenEnded()));
        inFlight.clear();
        String id = partialId;
        partialId = null;
        if (id != null) {
            Threads.awaitEnd(
                    Futures.attempt(() -> job.directories().of(replica.node).delete(id)), job.timeoutMs());
        }
    }

    View view() {
        State now = state;
        Problem problem = failure;
        Report last = lastChunk;
        Fallback fallback = last == null ? null : last.fallback();
        return new View(
                replica.node,
                parent.node,
                now.text(),
                bytesDone,
                bytesSkipped,
                last == null ? null : last.transport(),
                fallback == null ? null : fallback.kind(),
                fallback == null ? null : fallback.reason(),
                problem == null ? null : problem.body());
    }
}
