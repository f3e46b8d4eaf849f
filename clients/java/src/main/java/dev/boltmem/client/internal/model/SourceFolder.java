package dev.boltmem.client.internal.model;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/** The files that a sync sends, as they were when it began. Links are followed, as a hub snapshot has nothing else. */
public record SourceFolder(Path root, List<File> files) {
    public record File(String path, long size, FileTime modified) {}

    private static final int MAX_FILES = 20_000;
    private static final int READ_BYTES = 256 << 10;
    /** Each of the first two can hold a second copy of the weights. */
    private static final Set<String> LEFT_OUT = Set.of(".git", ".cache", ".DS_Store", ".boltmem-sync");

    private static final Pattern SNAPSHOT = Pattern.compile(".*/models--([^/]+)/snapshots/[^/]+");

    public static SourceFolder list(Path folder) throws IOException {
        Path root = folder.toRealPath();
        if (!Files.isDirectory(root)) {
            throw new IOException("it is a file. Put it in a folder of its own, or a link to it");
        }
        List<File> files = new ArrayList<>();
        Files.walkFileTree(
                root, EnumSet.of(FileVisitOption.FOLLOW_LINKS), Integer.MAX_VALUE, new SimpleFileVisitor<>() {
                    @Override
                    public FileVisitResult preVisitDirectory(Path path, BasicFileAttributes found) {
                        return isLeftOut(path) && !path.equals(root)
                                ? FileVisitResult.SKIP_SUBTREE
                                : FileVisitResult.CONTINUE;
                    }

                    @Override
                    public FileVisitResult visitFile(Path path, BasicFileAttributes found) throws IOException {
                        if (isLeftOut(path)) {
                            return FileVisitResult.CONTINUE;
                        }
                        if (!found.isRegularFile()) {
                            throw new IOException(path
                                    + (found.isSymbolicLink() ? " is a link to nothing" : " is not a regular file"));
                        }
                        if (files.size() == MAX_FILES) {
                            throw new IOException("it has over " + MAX_FILES + " files, which is the limit");
                        }
                        files.add(new File(root.relativize(path).toString(), found.size(), found.lastModifiedTime()));
                        return FileVisitResult.CONTINUE;
                    }
                });
        if (files.isEmpty()) {
            throw new IOException("it has no files");
        }
        files.sort(Comparator.comparing(File::path));
        return new SourceFolder(root, List.copyOf(files));
    }

    private static boolean isLeftOut(Path path) {
        String name = String.valueOf(path.getFileName());
        return LEFT_OUT.contains(name) || name.startsWith("._");
    }

    /** A snapshot is named for its commit, which tells a user nothing. */
    public static String defaultName(Path folder) {
        Path absolute = folder.toAbsolutePath().normalize();
        Matcher snapshot = SNAPSHOT.matcher(absolute.toString());
        return snapshot.matches() ? snapshot.group(1).replace("--", "/") : String.valueOf(absolute.getFileName());
    }

    /** Returns the bytes' sum, as a broker works it out. A buffer that is too short for them is used again and again. */
    public String read(int file, long offset, long length, ByteBuffer into) throws IOException {
        CRC32C first = new CRC32C();
        CRC32 second = new CRC32();
        Path path = root.resolve(files.get(file).path());
        try (FileChannel channel = FileChannel.open(path).position(offset)) {
            for (long done = 0; done < length; ) {
                int at = into.capacity() < length ? 0 : (int) done;
                ByteBuffer part = into.slice(at, (int) Math.min(Math.min(READ_BYTES, into.capacity()), length - done));
                if (channel.read(part) < 0) {
                    throw new EOFException(path + " became shorter during the sync");
                }
                done += part.position();
                first.update(part.flip());
                second.update(part.rewind());
            }
        }
        return "%08x%08x".formatted(first.getValue(), second.getValue());
    }

    public void checkUnchanged() throws IOException {
        if (!list(root).equals(this)) {
            throw new IOException("it changed during the sync. Run the sync again when it is at rest");
        }
    }
}
