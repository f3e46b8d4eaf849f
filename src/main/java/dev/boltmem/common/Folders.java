package dev.boltmem.common;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;

/** Makes folders. */
public final class Folders {
    private Folders() {}

    /** Before 17.0.14, the JDK refuses a link to a folder, which /tmp is on macOS. */
    public static Path create(Path folder, FileAttribute<?>... attributes) throws IOException {
        return Files.isDirectory(folder) ? folder : Files.createDirectories(folder, attributes);
    }
}
