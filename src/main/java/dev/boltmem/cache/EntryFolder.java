package dev.boltmem.cache;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.boltmem.common.Folders;
import dev.boltmem.common.Problem;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The folder of entries' files, which one broker has to itself. It touches no file that it did not name. */
final class EntryFolder implements AutoCloseable {
    record Found(Key key, Instant written) {}

    private static final FileAttribute<?> PRIVATE_FOLDER =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));
    private static final FileAttribute<?> PRIVATE_FILE =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));
    private static final Pattern NAME = Pattern.compile("([0-9a-f]{64}(?:\\.snapshot)?)\\.entry");

    private final Path root;
    /** There is one writer, so a kill leaves one unfinished file at most, which the next write replaces. */
    private final Path unfinished;

    private final FileChannel lock;

    EntryFolder(Path folder) {
        root = folder.resolve("v" + EntryFile.VERSION);
        unfinished = root.resolve("unfinished");
        try {
            Folders.create(root, PRIVATE_FOLDER);
            lock = FileChannel.open(folder.resolve("lock"), Set.of(CREATE, WRITE), PRIVATE_FILE);
            if (!tryLock()) {
                lock.close();
                throw Problem.invalid(
                        "Another broker keeps its cache in %s. Give each broker a boltmem.data-dir of its own.",
                        folder);
            }
            Files.deleteIfExists(unfinished);
        } catch (IOException failure) {
            throw Problem.invalid("The cache's folder under boltmem.data-dir cannot be used: %s.", failure);
        }
    }

    private boolean tryLock() throws IOException {
        try {
            return lock.tryLock() != null;
        } catch (OverlappingFileLockException inThisProcess) {
            return false;
        }
    }

    Path pathOf(Key key) {
        String name = key.text();
        return root.resolve(name.substring(0, 2)).resolve(name + ".entry");
    }

    /** Nothing is synced: a file that a power cut has damaged fails its checksum, and is then a miss. */
    void write(EntryInfo info, long address) throws IOException {
        Path path = pathOf(info.key());
        Folders.create(Objects.requireNonNull(path.getParent()), PRIVATE_FOLDER);
        try {
            try (FileChannel file = FileChannel.open(unfinished, Set.of(CREATE_NEW, WRITE), PRIVATE_FILE)) {
                EntryFile.write(file, info, address);
            }
            Files.move(unfinished, path, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(unfinished);
        }
    }

    long usableBytes() throws IOException {
        return Folders.create(root, PRIVATE_FOLDER).toFile().getUsableSpace();
    }

    /** The oldest comes first. */
    List<Found> list() throws IOException {
        List<Found> found = new ArrayList<>();
        Files.walkFileTree(root, Set.of(FileVisitOption.FOLLOW_LINKS), 2, new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
                Matcher name = NAME.matcher(file.getFileName().toString());
                if (attributes.isRegularFile() && name.matches() && file.equals(pathOf(Key.parse(name.group(1))))) {
                    found.add(new Found(
                            Key.parse(name.group(1)),
                            attributes.lastModifiedTime().toInstant()));
                }
                return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path file, IOException goneOrUnreadable) {
                return FileVisitResult.CONTINUE;
            }
        });
        found.sort(Comparator.comparing(Found::written));
        return found;
    }

    @Override
    public void close() throws IOException {
        lock.close();
    }
}
