package dev.boltmem.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.springframework.util.FileSystemUtils;

/** Folders with paths short enough for a Unix socket, which those of macOS's temporary folder are not. */
public final class TempFolders {
    private TempFolders() {}

    public static Path create() {
        try {
            return Files.createTempDirectory(Path.of("/tmp"), "boltmem-test");
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    public static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    public static void write(Path file, String text) {
        try {
            Files.writeString(file, text);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    public static void delete(Path folder) {
        FileSystemUtils.deleteRecursively(folder.toFile());
    }
}
