package dev.boltmem.files;

import dev.boltmem.common.Code;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.concurrent.Timers;
import dev.boltmem.files.SyncProtocol.Begun;
import dev.boltmem.files.SyncProtocol.Call;
import dev.boltmem.files.SyncProtocol.Found;
import dev.boltmem.peer.Feature;
import dev.boltmem.peer.Peer;
import dev.boltmem.peer.PeerService;
import dev.boltmem.peer.Peers;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.region.Hold;
import dev.boltmem.region.Holder;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.wire.Message;
import dev.boltmem.wire.Op;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/** The syncs that are arriving at this node, and the way to those at other nodes. */
public final class Syncs implements PeerService, AutoCloseable {
    /** On a region that carries a piece. Its value is the sync's id. */
    private static final String LABEL = "boltmem.sync";

    private static final Op<Call, Begun> BEGIN = new Op<>("sync.begin", Call.class, Begun.class);
    private static final Op<Call, Found> STEP = new Op<>("sync.step", Call.class, Found.class);
    private static final Op<Call, Message.Empty> END = Op.notice("sync.end", Call.class);
    private static final long CALL_MS = 600_000;
    private static final long IDLE_MS = 60_000;
    private static final int MAX_RUNNING = 16;

    private static final class Running {
        final IncomingFolder folder;
        /** Steps share it. A commit and the end take it alone. */
        final ReadWriteLock lock = new ReentrantReadWriteLock();

        volatile long lastStepNanos;

        Running(IncomingFolder folder) {
            this.folder = folder;
        }
    }

    private interface Work<R> {
        R run(Call call) throws IOException;
    }

    private final String self;
    private final @Nullable Path modelsFolder;
    private final Regions regions;
    private final Peers peers;
    private final Timers timers;
    private final Counter writtenBytes;
    private final Map<String, Running> running = new ConcurrentHashMap<>();
    private final ExecutorService pool = Threads.pool("sync", 8, 256);
    private final Timers.Scheduled checks;

    public Syncs(
            String self,
            @Nullable Path modelsFolder,
            Regions regions,
            Peers peers,
            Timers timers,
            MeterRegistry meters) {
        this.self = self;
        this.modelsFolder = modelsFolder;
        this.regions = regions;
        this.peers = peers;
        this.timers = timers;
        writtenBytes = Counter.builder("boltmem.sync.written")
                .description("What syncs have written under models-dir")
                .baseUnit("bytes")
                .register(meters);
        deleteLeftPieces(); // A keeper may have had some.
        checks = timers.every(IDLE_MS / 4, this::endIdle);
    }

    @Override
    public void attach(Peer peer) {
        peer.rpc().serveLater(BEGIN, call -> here(call, this::begin));
        peer.rpc().serveLater(STEP, call -> here(call, this::step));
        peer.rpc().serveLater(END, call -> here(call, this::end));
    }

    CompletableFuture<Begun> begin(@Nullable String node, Call call) {
        return on(node, BEGIN, call, this::begin);
    }

    CompletableFuture<Found> step(@Nullable String node, Call call) {
        return on(node, STEP, call, this::step);
    }

    CompletableFuture<Message.Empty> end(@Nullable String node, Call call) {
        return on(node, END, call, this::end);
    }

    private <R> CompletableFuture<R> on(@Nullable String node, Op<Call, R> op, Call call, Work<R> work) {
        if (node == null || peers.isSelf(node)) {
            return here(call, work);
        }
        return peers.reach(node).thenCompose(peer -> {
            if (!peer.has(Feature.SYNC)) {
                throw Problem.of(Code.REQUIREMENT_NOT_MET, "Node %s is from a release that takes no folders.", node);
            }
            return peer.rpc().call(op, call, CALL_MS);
        });
    }

    private <R> CompletableFuture<R> here(Call call, Work<R> work) {
        return Futures.supply(pool, () -> {
            try {
                return work.run(call);
            } catch (IOException | UncheckedIOException failure) {
                String cause = String.valueOf(failure instanceof UncheckedIOException ? failure.getCause() : failure);
                boolean full = cause.contains("No space left") || cause.contains("quota exceeded");
                throw Problem.of(
                        full ? Code.NO_ROOM : Code.CONDITION_NOT_MET,
                        "Node %s cannot write under %s: %s. What has arrived is kept for the next sync.",
                        self,
                        modelsFolder,
                        cause);
            }
        });
    }

    /** It takes the place of a sync to the same folder, whose caller may have been killed. */
    private synchronized Begun begin(Call call) throws IOException {
        if (modelsFolder == null) {
            throw Problem.of(
                    Code.REQUIREMENT_NOT_MET, "Node %s takes no folders, since it has no boltmem.models-dir.", self);
        }
        if (!call.id().matches("[\\w-]{1,64}")) {
            throw Problem.invalid(
                    "A sync's id must be 1 to 64 letters, digits, _ and -, not %s.", Text.quote(call.id()));
        }
        IncomingFolder folder = new IncomingFolder(modelsFolder, Problem.required("body", call.begin()));
        if (folder.isSource()) {
            return new Begun(folder.target.toString(), true, List.of());
        }
        running.forEach((id, other) -> {
            if (id.equals(call.id()) || other.folder.sharesPlaceWith(folder)) {
                end(id);
            }
        });
        Limits.check("Running syncs", running.size() + 1L, MAX_RUNNING);
        Begun begun = new Begun(folder.target.toString(), false, folder.open());
        Running sync = new Running(folder);
        sync.lastStepNanos = timers.clock().monotonicTime();
        running.put(call.id(), sync);
        return begun;
    }

    private Found step(Call call) throws IOException {
        SyncProtocol.Step step = Problem.required("body", call.step());
        String action = Problem.required("action", step.action());
        Running sync = find(call.id());
        Lock lock = lock(action.equals("commit") ? sync.lock.writeLock() : sync.lock.readLock());
        try {
            if (!find(call.id()).equals(sync)) {
                throw gone(call.id());
            }
            return take(action, step, sync.folder, call.id());
        } finally {
            sync.lastStepNanos = timers.clock().monotonicTime();
            lock.unlock();
        }
    }

    private Found take(String action, SyncProtocol.Step step, IncomingFolder folder, String id) throws IOException {
        switch (action) {
            case "compare" -> {
                return fileOf(step, folder)
                        .compare(Problem.required("piece", step.piece()), Problem.required("sum", step.sum()));
            }
            case "reserve" -> folder.checkSpace();
            case "write" -> write(step, fileOf(step, folder), id);
            case "renew" -> {}
            case "commit" -> {
                try {
                    folder.commit();
                } finally {
                    running.remove(id);
                }
            }
            default ->
                throw Problem.invalid(
                        "action must be compare, reserve, write, renew or commit, not %s.", Text.quote(action));
        }
        return Found.NOWHERE;
    }

    private static IncomingFile fileOf(SyncProtocol.Step step, IncomingFolder folder) {
        return folder.file(Problem.required("file", step.file()));
    }

    private void write(SyncProtocol.Step step, IncomingFile file, String id) throws IOException {
        try (Hold hold = regions.open(Problem.required("region", step.region()), new Holder("sync", id, null))) {
            Region region = hold.region();
            try {
                int length = (int) Math.min(region.size(), Integer.MAX_VALUE);
                file.write(
                        Problem.required("piece", step.piece()),
                        Problem.required("sum", step.sum()),
                        RawMemory.view(hold.address(0, length), length));
                writtenBytes.increment(length);
            } finally {
                regions.end(region, "its sync has written it", () -> isCopyOfPiece(region));
            }
        }
    }

    /** The sender's own region has an expiry, and is the sender's to delete. */
    private static boolean isCopyOfPiece(Region region) {
        return region.description().labels().containsKey(LABEL) && region.expiry() == null;
    }

    private Running find(String id) {
        Running sync = running.get(id);
        if (sync == null) {
            throw gone(id);
        }
        return sync;
    }

    private Problem gone(String id) {
        return Problem.of(
                Code.TRANSFER_NOT_FOUND,
                "Node %s has no sync %s. It has ended, another has taken its folder, or the broker has restarted. Sync again to go on.",
                self,
                Text.quote(id));
    }

    private static Lock lock(Lock lock) {
        try {
            if (lock.tryLock(IDLE_MS, TimeUnit.MILLISECONDS)) {
                return lock;
            }
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        }
        throw Problem.of(Code.CONDITION_NOT_MET, "The disk is still busy with an earlier step. Try again.");
    }

    private Message.Empty end(Call call) {
        end(call.id());
        return Message.EMPTY;
    }

    private void end(String id) {
        Running sync = running.get(id);
        if (sync != null) {
            Lock lock = lock(sync.lock.writeLock());
            running.remove(id, sync);
            lock.unlock();
        }
        deleteLeftPieces();
    }

    private void endIdle() {
        running.forEach((id, sync) -> {
            if (timers.clock().monotonicTime() - sync.lastStepNanos > TimeUnit.MILLISECONDS.toNanos(IDLE_MS)) {
                var unused = here(new Call(id, null, null), this::end);
            }
        });
    }

    private void deleteLeftPieces() {
        for (Region piece :
                regions.list(Syncs::isCopyOfPiece, null, Limits.REGIONS).regions()) {
            regions.end(
                    piece,
                    "its sync has ended",
                    () -> !running.containsKey(piece.description().labels().get(LABEL)));
        }
    }

    @Override
    public void close() {
        checks.cancel();
        pool.shutdown();
    }
}
