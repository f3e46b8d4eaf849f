package dev.boltmem.files;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.boltmem.common.Code;
import dev.boltmem.common.Folders;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** One file of a sync: which of its pieces the present folder has, and which are staged. Any thread may use it. */
final class IncomingFile {
    private static final int BUFFER_BYTES = 256 << 10;

    /** Two CRCs of different polynomials, which together make 64 bits and cost little beside a disk. */
    private static final class Sum {
        private final CRC32C first = new CRC32C();
        private final CRC32 second = new CRC32();

        Sum add(ByteBuffer bytes) {
            first.update(bytes.duplicate());
            second.update(bytes.duplicate());
            return this;
        }

        boolean is(String text) {
            return "%08x%08x".formatted(first.getValue(), second.getValue()).equals(text);
        }
    }

    final String path;
    private final long size;
    private final long pieceBytes;
    private final int pieces;
    private final Path present;
    private final Path staged;
    private final @Nullable List<Object> presentVersion;
    private final boolean wasStaged;
    private final Object writing = new Object();
    private final BitSet inFolder = new BitSet();
    private final BitSet inStaging = new BitSet();

    IncomingFile(String path, long size, long pieceBytes, Path folder, Path staging) throws IOException {
        this.path = path;
        this.size = size;
        this.pieceBytes = pieceBytes;
        pieces = Math.toIntExact((size + pieceBytes - 1) / pieceBytes);
        present = folder.resolve(path);
        staged = staging.resolve(path);
        presentVersion = presentVersion();
        wasStaged = Files.exists(staged, NOFOLLOW_LINKS);
    }

    /** Null unless the present folder has a file of the right size there, with no link on the way to it. */
    private @Nullable List<Object> presentVersion() throws IOException {
        if (!Files.isRegularFile(present, NOFOLLOW_LINKS)
                || !present.toRealPath().equals(present.toRealPath(NOFOLLOW_LINKS))) {
            return null;
        }
        BasicFileAttributes found = Files.readAttributes(present, BasicFileAttributes.class);
        return found.size() == size ? List.of(found.fileKey(), found.lastModifiedTime()) : null;
    }

    /** Whether comparing could save sending anything. */
    boolean isCandidate() {
        return presentVersion != null || wasStaged;
    }

    SyncProtocol.Found compare(int piece, String sum) throws IOException {
        checkPiece(piece);
        SyncProtocol.Found found = new SyncProtocol.Found(
                presentVersion != null && has(present, piece, sum), wasStaged && has(staged, piece, sum));
        synchronized (this) {
            inFolder.set(piece, found.inFolder());
            inStaging.set(piece, found.staged());
        }
        return found;
    }

    private boolean has(Path file, int piece, String expected) throws IOException {
        Sum sum = new Sum();
        ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, NOFOLLOW_LINKS)) {
            channel.position(piece * pieceBytes);
            for (long left = lengthOf(piece); left > 0; left -= buffer.limit()) {
                if (channel.read(buffer.clear().limit((int) Math.min(left, BUFFER_BYTES))) < 0) {
                    return false;
                }
                sum.add(buffer.flip());
            }
        }
        return sum.is(expected);
    }

    /** Each piece goes to the disk at once, so that the commit has no long wait. */
    void write(int piece, String sum, ByteBuffer bytes) throws IOException {
        checkPiece(piece);
        if (bytes.remaining() != lengthOf(piece) || !new Sum().add(bytes).is(sum)) {
            throw Problem.of(Code.CHECKSUM_MISMATCH, "The region is not piece %d of %s.", piece, path);
        }
        try (FileChannel channel = openStaged().position(piece * pieceBytes)) {
            // The kernel lets in one writer to a file at a time too, but has the others spin.
            synchronized (writing) {
                while (bytes.hasRemaining()) {
                    channel.write(bytes);
                }
            }
            channel.force(false);
        }
        synchronized (this) {
            inStaging.set(piece);
        }
    }

    private FileChannel openStaged() throws IOException {
        Folders.create(Objects.requireNonNull(staged.getParent()));
        return FileChannel.open(staged, StandardOpenOption.CREATE, StandardOpenOption.WRITE, NOFOLLOW_LINKS);
    }

    synchronized boolean isUnchanged() {
        return presentVersion != null && inFolder.cardinality() == pieces;
    }

    synchronized long missingBytes() {
        return isUnchanged()
                ? 0
                : size - inStaging.stream().mapToLong(this::lengthOf).sum();
    }

    /** Leaves the staged file whole on the disk, or else gone if the present one will do. */
    void finish() throws IOException {
        if (missingBytes() > 0 || (isUnchanged() && !Objects.equals(presentVersion, presentVersion()))) {
            throw Problem.of(
                    Code.CONDITION_NOT_MET,
                    "%s has not arrived whole, or has changed here meanwhile. Sync again.",
                    path);
        }
        if (isUnchanged()) {
            Files.deleteIfExists(staged);
            return;
        }
        try (FileChannel channel = openStaged()) {
            channel.truncate(size).force(true);
        }
    }

    void linkIfUnchanged(Path folder) throws IOException {
        if (isUnchanged()) {
            Path link = folder.resolve(path);
            Folders.create(Objects.requireNonNull(link.getParent()));
            Files.createLink(link, present);
        }
    }

    private void checkPiece(int piece) {
        Limits.checkBetween("piece", piece, 0, pieces - 1L);
    }

    private long lengthOf(int piece) {
        return Math.min(pieceBytes, size - piece * pieceBytes);
    }
}
