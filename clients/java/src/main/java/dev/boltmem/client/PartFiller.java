package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.model.ModelFile;
import dev.boltmem.client.internal.model.Part;
import dev.boltmem.client.internal.model.Shard;
import dev.boltmem.client.internal.model.TensorEntry;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Reads a file's tensors straight into their part, on several threads. */
final class PartFiller {
    private record Piece(long fileOffset, long partOffset, int length) {}

    private static final int THREADS = Math.min(8, Runtime.getRuntime().availableProcessors());
    /** Short enough that the threads end together, and soon after a failure. */
    private static final int PIECE_BYTES = 8 << 20;

    private static final long REPORT_MS = 100;

    private final Region region;
    private final ModelFile file;
    private final Queue<Piece> pieces;
    private final AtomicLong bytesDone = new AtomicLong();
    private final Semaphore endedThreads = new Semaphore(0);
    private volatile @Nullable Throwable failure;

    private PartFiller(Region region, ModelFile file, List<Piece> pieces) {
        this.region = region;
        this.file = file;
        this.pieces = new ConcurrentLinkedQueue<>(pieces);
    }

    /** Writes every byte of the region, which therefore need not be zeroed. It reports on the caller's thread. */
    static void fill(Region region, Shard shard, Part part, LongConsumer onBytesDone) {
        zeroGaps(region, part);
        try (ModelFile file = ModelFile.open(shard.path())) {
            new PartFiller(region, file, pieces(shard, part)).readAll(onBytesDone);
            file.checkUnchangedSince(shard.version());
        }
    }

    /** Whether the region has the file's tensors. */
    static boolean matches(Region region, Shard shard, Part part) {
        ByteBuffer buffer = ByteBuffer.allocate(PIECE_BYTES);
        try (ModelFile file = ModelFile.open(shard.path());
                MappedBytes memory = region.mapped(false)) {
            return pieces(shard, part).stream().allMatch(piece -> {
                file.read(piece.fileOffset(), buffer.clear().limit(piece.length()));
                return buffer.flip().equals(memory.hold().bytes(piece.partOffset(), piece.length()));
            });
        }
    }

    private static void zeroGaps(Region region, Part part) {
        byte[] zeros = new byte[Part.ALIGNMENT];
        try (MappedBytes memory = region.mapped(true)) {
            long end = 0;
            for (TensorEntry tensor : part.tensors()) {
                int gap = (int) (tensor.offset() - end);
                memory.hold().bytes(end, gap).put(zeros, 0, gap);
                end = tensor.end();
            }
            int rest = (int) (part.size() - end);
            memory.hold().bytes(end, rest).put(zeros, 0, rest);
        }
    }

    private static List<Piece> pieces(Shard shard, Part part) {
        List<Piece> pieces = new ArrayList<>();
        for (int i = 0; i < part.tensors().size(); i++) {
            long fileOffset = shard.dataStart() + shard.tensors().get(i).offset();
            TensorEntry placed = part.tensors().get(i);
            for (long done = 0; done < placed.length(); done += PIECE_BYTES) {
                int length = (int) Math.min(PIECE_BYTES, placed.length() - done);
                pieces.add(new Piece(fileOffset + done, placed.offset() + done, length));
            }
        }
        return pieces;
    }

    private void readAll(LongConsumer onBytesDone) {
        try {
            for (int i = 0; i < THREADS; i++) {
                Background.run(this::readPieces);
            }
            while (!endedThreads.tryAcquire(THREADS, REPORT_MS, TimeUnit.MILLISECONDS)) {
                onBytesDone.accept(bytesDone.get());
            }
        } catch (InterruptedException interrupt) {
            throw BoltmemException.interrupted(interrupt);
        } finally {
            pieces.clear();
        }
        if (failure instanceof BoltmemException explained) {
            throw explained;
        }
        if (failure != null) {
            throw new BoltmemException("Cannot load " + file.path() + ": " + failure, failure);
        }
        onBytesDone.accept(bytesDone.get());
    }

    /** Each thread uses the hold itself, so the pages stay its own even if the caller gives up and deletes the region. */
    private void readPieces() {
        try (MappedBytes memory = region.mapped(true)) {
            for (Piece piece = pieces.poll(); piece != null; piece = pieces.poll()) {
                file.read(piece.fileOffset(), memory.hold().bytes(piece.partOffset(), piece.length()));
                bytesDone.addAndGet(piece.length());
            }
        } catch (RuntimeException | Error thrown) {
            failure = thrown;
            pieces.clear();
        } finally {
            endedThreads.release();
        }
    }
}
