package dev.boltmem.client.internal.model;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.InvalidWeightsException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An open shard or index. Any number of threads may read it, and its errors name it. */
public record ModelFile(Path path, ModelFile.Version version, FileChannel channel) implements AutoCloseable {
    /** Changes when the file is written to or replaced. */
    record Version(@Nullable Object key, long size, FileTime modified) {}

    static final int MAX_JSON_BYTES = 100_000_000;

    static final String LFS_OPENING = "version https://git-lfs";

    private static final int START_BYTES = 64;
    private static final Map<String, String> OTHER_FORMATS = Map.of(
            LFS_OPENING,
            "is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository.",
            "GGUF",
            "is a GGUF file, not safetensors. Get the model's safetensors files.",
            "PK\3\4",
            "is a zip archive, such as a PyTorch checkpoint, not safetensors. Convert it first.");

    public static ModelFile open(Path path) {
        try {
            return new ModelFile(path, versionOf(path), FileChannel.open(path));
        } catch (IOException failure) {
            throw unreadable(path, failure);
        }
    }

    /** In the order of {@link Shard#NAME_ORDER}. */
    static List<String> namesIn(Path folder) {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> String.valueOf(file.getFileName()))
                    .sorted(Shard.NAME_ORDER)
                    .toList();
        } catch (IOException failure) {
            throw unreadable(folder, failure);
        } catch (UncheckedIOException failure) {
            throw unreadable(folder, new IOException(failure.getMessage(), failure));
        }
    }

    static Path spelled(Path folder, String name) {
        try {
            return folder.resolve(name);
        } catch (InvalidPathException unspellable) {
            throw new InvalidWeightsException(
                    folder + " has '" + name + "', which this locale cannot spell. Use a UTF-8 locale.", unspellable);
        }
    }

    private static Version versionOf(Path path) throws IOException {
        BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
        // Opening a pipe would wait for a writer.
        if (!attributes.isRegularFile()) {
            throw new InvalidWeightsException(path + " is not a regular file.");
        }
        return new Version(attributes.fileKey(), attributes.size(), attributes.lastModifiedTime());
    }

    long size() {
        return version.size();
    }

    /** Enough to tell the format. */
    byte[] start() {
        return read(0, (int) Math.min(size(), START_BYTES));
    }

    byte[] read(long position, int length) {
        byte[] bytes = new byte[length];
        read(position, ByteBuffer.wrap(bytes));
        return bytes;
    }

    /** Fills a new buffer. The caller has checked that the file was long enough. */
    public void read(long position, ByteBuffer target) {
        try {
            while (target.hasRemaining()) {
                if (channel.read(target, position + target.position()) < 0) {
                    throw changed();
                }
            }
        } catch (IOException failure) {
            throw unreadable(path, failure);
        }
    }

    void refuseOtherFormats() {
        String start = new String(start(), ISO_8859_1);
        OTHER_FORMATS.forEach((magic, explanation) -> {
            if (start.startsWith(magic)) {
                throw new InvalidWeightsException(path + " " + explanation);
            }
        });
    }

    public void checkUnchangedSince(Version earlier) {
        try {
            if (!versionOf(path).equals(earlier)) {
                throw changed();
            }
        } catch (IOException failure) {
            throw unreadable(path, failure);
        }
    }

    private InvalidWeightsException changed() {
        return new InvalidWeightsException(path + " changed while it was being loaded. Load it again.");
    }

    static BoltmemException unreadable(Path path, IOException cause) {
        return cause instanceof ClosedByInterruptException
                ? BoltmemException.interrupted(cause)
                : new InvalidWeightsException(
                        "Cannot read " + path + ": " + reason(cause) + "." + noteOnLink(path), cause);
    }

    private static String reason(IOException cause) {
        if (cause instanceof NoSuchFileException) {
            return "No such file or directory";
        }
        if (cause instanceof AccessDeniedException) {
            return "Permission denied";
        }
        String reason = cause instanceof FileSystemException ofFile ? ofFile.getReason() : cause.getMessage();
        return Objects.requireNonNullElse(reason, cause.toString());
    }

    private static String noteOnLink(Path path) {
        try {
            return " It is a link to " + Files.readSymbolicLink(path) + ".";
        } catch (IOException notALink) {
            return "";
        }
    }

    /** Reads that are running on other threads fail. */
    @Override
    public void close() {
        try {
            channel.close();
        } catch (IOException failure) {
            throw unreadable(path, failure);
        }
    }
}
