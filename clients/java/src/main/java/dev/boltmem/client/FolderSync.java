package dev.boltmem.client;

import dev.boltmem.client.SyncTarget.Piece;
import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.model.SourceFolder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;

/** Sends a folder a few pieces at a time. Each is read into a region, broadcast, and written out by the nodes. */
final class FolderSync {
    private static final int AT_ONCE = 4;
    private static final long MIN_PIECE_BYTES = 64 << 10;
    private static final long MAX_PIECE_BYTES = 64 << 20;
    private static final int COMPARED_BYTES = 256 << 10;
    private static final Duration RENEWAL = Duration.ofSeconds(15);
    private static final Duration PIECE_TIME = Duration.ofHours(1);

    private interface Work<T> {
        void on(T item) throws IOException;
    }

    private final Broker broker;
    private final Client client;
    private final SourceFolder source;
    private final String name;
    private final SyncOptions options;
    private final String id = UUID.randomUUID().toString();
    private final List<SyncTarget> targets = new ArrayList<>();
    private final ExecutorService pool = Executors.newFixedThreadPool(AT_ONCE);
    private final AtomicLong bytesDone = new AtomicLong();
    private long bytes;
    private Deadline renewal = Deadline.after(RENEWAL);

    FolderSync(Broker broker, Client client, Path folder, SyncOptions options) throws IOException {
        this.broker = broker;
        this.client = client;
        this.options = options;
        source = SourceFolder.list(folder);
        name = Objects.requireNonNullElse(options.name, SourceFolder.defaultName(folder));
    }

    List<SyncResult> run() throws IOException {
        try {
            client.session();
            long room = broker.node().number("largestFreeBytes") / (2 * AT_ONCE);
            int pieceBytes = (int) Math.max(MIN_PIECE_BYTES, Math.min(MAX_PIECE_BYTES, Long.highestOneBit(room)));
            begin(pieceBytes);
            List<Piece> pieces = pieces(pieceBytes);
            forPieces(
                    pieces.stream()
                            .filter(piece -> targets.stream().anyMatch(each -> each.mayHave(piece)))
                            .toList(),
                    this::compare);
            forEach(targets, target -> target.step("reserve"));
            forPieces(pieces.stream().filter(piece -> !needing(piece).isEmpty()).toList(), this::send);
            source.checkUnchanged();
            onEach(targets, target -> target.step("commit"));
            return targets.stream().map(SyncTarget::result).toList();
        } finally {
            pool.shutdownNow();
            targets.forEach(SyncTarget::end);
        }
    }

    private void begin(int pieceBytes) throws IOException {
        TreeSet<String> nodes = new TreeSet<>(options.nodes);
        if (nodes.isEmpty()) {
            nodes.add(client.node);
            nodes.addAll(broker.topology().strings("nodes"));
            broker.peers().forEach(peer -> peer.optionalText("node").ifPresent(nodes::add));
        }
        nodes.forEach(node -> targets.add(new SyncTarget(client, id, node)));
        List<JsonObject> files = source.files().stream()
                .map(file -> JsonObject.EMPTY.with("path", file.path()).with("size", file.size()))
                .toList();
        JsonObject request = JsonObject.EMPTY
                .with("id", id)
                .with("name", name)
                .with("files", files)
                .with("pieceBytes", pieceBytes)
                .with("replace", options.replace);
        forEach(
                targets,
                target -> target.begin(request.with(
                        "source",
                        target.node.equals(client.node) ? source.root().toString() : null)));
    }

    private List<Piece> pieces(int pieceBytes) {
        List<Piece> pieces = new ArrayList<>();
        for (int file = 0; file < source.files().size(); file++) {
            long size = source.files().get(file).size();
            for (long offset = 0; offset < size; offset += pieceBytes) {
                pieces.add(new Piece(
                        file, (int) (offset / pieceBytes), offset, (int) Math.min(pieceBytes, size - offset)));
            }
        }
        return pieces;
    }

    private List<SyncTarget> needing(Piece piece) {
        return targets.stream().filter(target -> target.needs(piece)).toList();
    }

    private void compare(Piece piece) throws IOException {
        String sum = source.read(piece.file(), piece.offset(), piece.length(), ByteBuffer.allocate(COMPARED_BYTES));
        onEach(targets.stream().filter(target -> target.mayHave(piece)).toList(), target -> target.compare(piece, sum));
    }

    private void send(Piece piece) throws IOException {
        if (needing(piece).isEmpty()) {
            return;
        }
        String regionName = "sync." + id + "." + piece.file() + "." + piece.number();
        Region region = broker.create(RegionSpec.ofSize(piece.length())
                .name(regionName)
                .label("boltmem.sync", id)
                .ttlSeconds(2 * PIECE_TIME.toSeconds())
                .zeroed(false));
        try {
            String sum;
            try (MappedBytes mapped = region.mapped(true)) {
                sum = source.read(
                        piece.file(),
                        piece.offset(),
                        piece.length(),
                        mapped.hold().bytes(0, piece.length()));
            }
            broadcast(
                    region.seal(),
                    needing(piece).stream()
                            .filter(target -> !target.node.equals(client.node))
                            .toList());
            onEach(needing(piece), target -> target.write(piece, sum, regionName));
        } finally {
            region.delete();
        }
    }

    private void broadcast(Region region, List<SyncTarget> receivers) {
        if (receivers.isEmpty()) {
            return;
        }
        String[] nodes = receivers.stream().map(target -> target.node).toArray(String[]::new);
        try {
            broker.pushToAll(region.id(), BroadcastOptions.defaults().nodes(nodes))
                    .await(PIECE_TIME);
        } catch (ApiException failed) {
            if (receivers.size() == 1) {
                receivers.get(0).fail(failed);
            } else {
                // One by one, to learn which it was. Those that have the region are skipped.
                receivers.forEach(one -> broadcast(region, List.of(one)));
            }
        }
    }

    private void forPieces(List<Piece> pieces, Work<Piece> work) throws IOException {
        bytesDone.set(0);
        bytes = pieces.stream().mapToLong(Piece::length).sum();
        forEach(pieces, piece -> {
            work.on(piece);
            bytesDone.addAndGet(piece.length());
        });
    }

    /** For the caller's thread, which reports progress meanwhile and keeps the nodes from giving the sync up. */
    private <T> void forEach(List<T> items, Work<T> work) throws IOException {
        for (Future<?> task : submit(pool, items, work)) {
            do {
                options.progress.report(bytesDone.get(), bytes);
                if (renewal.passed()) {
                    targets.forEach(target -> target.step("renew"));
                    renewal = Deadline.after(RENEWAL);
                }
            } while (!endsSoon(task));
        }
    }

    /** A piece's thread waits for its calls to the nodes, so those cannot share its pool. */
    private void onEach(List<SyncTarget> chosen, Work<SyncTarget> work) throws IOException {
        for (Future<?> task : submit(Background::run, chosen, work)) {
            while (!endsSoon(task)) {
                // Each of its calls has a timeout.
            }
        }
    }

    private static <T> List<Future<?>> submit(Executor threads, List<T> items, Work<T> work) {
        List<Future<?>> tasks = new ArrayList<>();
        for (T item : items) {
            FutureTask<T> task = new FutureTask<>(() -> {
                work.on(item);
                return item;
            });
            threads.execute(task);
            tasks.add(task);
        }
        return tasks;
    }

    private static boolean endsSoon(Future<?> task) throws IOException {
        try {
            task.get(100, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException running) {
            return false;
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw BoltmemException.interrupted(interrupted);
        } catch (ExecutionException failed) {
            if (failed.getCause() instanceof IOException unreadable) {
                throw unreadable;
            }
            throw failed.getCause() instanceof RuntimeException refused ? refused : new IllegalStateException(failed);
        }
    }
}
