package dev.boltmem.transfer;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.Code;
import dev.boltmem.common.Futures;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Threads;
import dev.boltmem.peer.Transport;
import dev.boltmem.region.Region;
import dev.boltmem.region.RegionDirectory;
import dev.boltmem.region.RegionView;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Brings one node a broadcast's regions, on a thread of its own. Each region goes in chunks, each of them a transfer
 * that starts as soon as the parent has it, so all hops work at once.
 */
final class Delivery {
    @JsonInclude(JsonInclude.Include.NON_NULL)
    record View(
            String node, String from, String state, long bytesDone, long bytesSkipped, Problem.@Nullable Body error) {}

    /** What all deliveries of one broadcast share. The transport is null for {@code auto}. */
    record Job(
            List<Region> regions,
            Replica root,
            @Nullable Transport transport,
            long timeoutMs,
            Transfers transfers,
            RegionDirectory.ByNode directories) {}

    private record Chunk(Transfer transfer, long end) {}

    private static final int CHUNKS_IN_FLIGHT = 2;
    private static final int CHUNKS_WANTED = 32;
    private static final int MOST_ATTEMPTS = 6;

    /** Long enough in all for the nodes to find a way around one that has died. */
    private static final long RETRY_PAUSE_MS = 1000;

    final Replica replica;
    private final Job job;
    private final Deque<Chunk> inFlight = new ArrayDeque<>();
    private final CompletableFuture<Void> cancelled = new CompletableFuture<>();
    private volatile Replica parent;
    private volatile State state = State.RUNNING;
    private volatile @Nullable Problem failure;
    private volatile long bytesDone;
    private final AtomicLong bytesSkipped = new AtomicLong();
    private @Nullable String partialId;

    Delivery(String node, Replica parent, Job job) {
        this.replica = new Replica(node);
        this.parent = parent;
        this.job = job;
    }

    void run() {
        try {
            for (Region region : job.regions()) {
                deliverWithRetries(region);
            }
            state = State.SUCCEEDED;
        } catch (InterruptedException | RuntimeException stopped) {
            Problem problem = Problem.from(stopped);
            replica.markUnreliable();
            failure = problem;
            state = State.after(problem);
        }
    }

    void cancel() {
        cancelled.complete(null);
    }

    private void deliverWithRetries(Region region) throws InterruptedException {
        long doneBefore = bytesDone;
        for (int attempt = 1; ; attempt++) {
            try {
                deliver(region);
                return;
            } catch (Problem problem) {
                replica.markUnreliable();
                discardPartial();
                bytesDone = doneBefore;
                region.checkUsable();
                if (attempt == MOST_ATTEMPTS || !mayPass(problem)) {
                    throw problem;
                }
                // The parent may be what failed. The root always has every byte, and can be reached through others.
                parent = job.root();
                Threads.awaitEnd(cancelled, RETRY_PAUSE_MS);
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

    private void deliver(Region region) throws InterruptedException {
        RegionView namesake = namesakeOf(region);
        if (namesake != null) {
            checkIdentical(region, namesake);
            bytesSkipped.addAndGet(region.size());
            replica.has(region, namesake.id(), region.size());
            return;
        }
        long chunkBytes =
                Math.max(4 * Sizes.MIB, Math.min(64 * Sizes.MIB, Long.highestOneBit(region.size() / CHUNKS_WANTED)));
        long doneBefore = bytesDone;
        for (long start = 0; start < region.size() || !inFlight.isEmpty(); ) {
            long end = Math.min(region.size(), start + chunkBytes);
            // A finished chunk is passed on before anything else is waited for, or the next node would stand idle.
            boolean canStart = start < region.size() && inFlight.size() < CHUNKS_IN_FLIGHT;
            if (canStart && (inFlight.isEmpty() || parent.hasAtLeast(region, end))) {
                inFlight.add(new Chunk(startChunk(region, start, end), end));
                start = end;
            } else {
                long reached = finishOldestChunk();
                bytesDone = doneBefore + reached;
                replica.has(region, requireNonNull(partialId), reached);
            }
        }
        partialId = null;
    }

    private @Nullable RegionView namesakeOf(Region region) {
        try {
            return await(job.directories().of(replica.node).get(RegionDirectory.Lookup.plain(region.ref())));
        } catch (Problem problem) {
            if (problem.code() == Code.REGION_NOT_FOUND) {
                return null;
            }
            throw problem;
        }
    }

    private void checkIdentical(Region region, RegionView namesake) {
        String difference;
        if (namesake.failure() != null || !namesake.sealed()) {
            difference = namesake.failure() == null ? "is not sealed" : "has failed";
        } else if (namesake.size() != region.size()) {
            difference = "has " + namesake.size() + " bytes, not " + region.size();
        } else {
            CompletableFuture<RegionView> ours = checksumOf(job.root().node, region.id());
            String theirs = await(checksumOf(replica.node, namesake.id())).checksum();
            if (Objects.equals(theirs, await(ours).checksum())) {
                return;
            }
            difference = "has other content (" + theirs + ")";
        }
        throw Problem.of(
                Code.NAME_TAKEN,
                "Node %s has a region named %s that %s. Delete it there, or use another name.",
                replica.node,
                region.ref(),
                difference);
    }

    private CompletableFuture<RegionView> checksumOf(String node, String id) {
        return job.directories().of(node).get(new RegionDirectory.Lookup(id, null, true, true, Limits.WAIT_MS));
    }

    private Transfer startChunk(Region region, long start, long end) throws InterruptedException {
        String sourceId = parent.await(region, end);
        if (sourceId == null) {
            parent = job.root();
            sourceId = region.id();
        }
        checkNotCancelled();
        boolean first = partialId == null;
        Order.Source source = new Order.Source(parent.node, sourceId, null);
        Order.Destination destination =
                new Order.Destination(replica.node, first ? region.ref() : partialId, first, null, false, region.id());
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
        partialId = first ? transfer.report().destinationId() : partialId;
        throwIfFailed(transfer);
        return transfer;
    }

    private long finishOldestChunk() {
        throwIfFailed(await(inFlight.getFirst().transfer().whenEnded()));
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
        inFlight.forEach(chunk -> job.transfers().cancel(chunk.transfer()));
        inFlight.forEach(chunk -> Futures.join(chunk.transfer().whenEnded()));
        inFlight.clear();
        String id = partialId;
        partialId = null;
        if (id != null) {
            Threads.awaitEnd(
                    Futures.attempt(() -> job.directories().of(replica.node).delete(id)), job.timeoutMs());
        }
    }

    /** Waits for something that has a deadline of its own, unless the broadcast is cancelled first. */
    private <T> T await(CompletableFuture<T> future) {
        while (!Threads.awaitEnd(future, Dispatchers.CHECK_PERIOD_MS)) {
            checkNotCancelled();
        }
        return Futures.join(future);
    }

    private void checkNotCancelled() {
        if (cancelled.isDone()) {
            throw Problem.of(Code.TRANSFER_CANCELLED, "The broadcast was cancelled.");
        }
    }

    View view() {
        State now = state;
        Problem problem = failure;
        return new View(
                replica.node,
                parent.node,
                now.text(),
                bytesDone,
                bytesSkipped.get(),
                problem == null ? null : problem.body());
    }
}
