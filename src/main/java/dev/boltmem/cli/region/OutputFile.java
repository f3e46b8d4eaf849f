package dev.boltmem.cli.region;

import dev.boltmem.cli.command.CommandFailure;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A file that appears whole or not at all. A device or a pipe is written directly. */
final class OutputFile implements AutoCloseable {
    final OutputStream stream;
    private final Path target;
    private final @Nullable Path partial;

    private OutputFile(OutputStream stream, Path target, @Nullable Path partial) {
        this.stream = stream;
        this.target = target;
        this.partial = partial;
    }

    static OutputFile open(Path path) {
        try {
            boolean exists = Files.exists(path);
            boolean descriptor = path.startsWith("/dev/fd") || path.startsWith("/dev/stderr");
            if (descriptor || (exists && !Files.isRegularFile(path))) {
                return new OutputFile(Files.newOutputStream(path, StandardOpenOption.APPEND), path, null);
            }
            if (exists && !Files.isWritable(path)) {
                throw new AccessDeniedException(path.toString());
            }
            return beside(exists ? path.toRealPath() : path, exists);
        } catch (IOException failure) {
            throw CommandFailure.cannot("write " + path, failure);
        }
    }

    private static OutputFile beside(Path target, boolean replacing) throws IOException {
        Path partial = target.resolveSibling(
                ".boltmem-" + ProcessHandle.current().pid() + "-" + Long.toHexString(System.nanoTime()) + ".partial");
        OutputFile file =
                new OutputFile(Files.newOutputStream(partial, StandardOpenOption.CREATE_NEW), target, partial);
        if (replacing) {
            try {
                Files.setPosixFilePermissions(partial, Files.getPosixFilePermissions(target));
            } catch (FileSystemException noModes) {
                // Some file systems, such as exFAT, have none to keep.
            }
        }
        return file;
    }

    void finish() throws IOException {
        stream.close();
        if (partial != null) {
            Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
        }
    }

    /** Removes the file unless it was finished. Any thread may call it. */
    @Override
    public void close() {
        try {
            if (partial != null) {
                Files.deleteIfExists(partial);
            }
            stream.close();
        } catch (IOException failure) {
            throw CommandFailure.cannot("discard " + Objects.requireNonNullElse(partial, target), failure);
        }
    }
}
