package dev.boltmem.region.http;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import org.slf4j.LoggerFactory;

/** Temporary files for bodies. They are unlinked at once, so a killed broker leaves none. */
final class SpoolFiles {
    private SpoolFiles() {}

    static FileChannel open() throws IOException {
        return FileChannel.open(
                Files.createTempFile("boltmem-body", null),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE);
    }

    static void close(FileChannel spool) {
        try {
            spool.close();
        } catch (IOException failure) {
            LoggerFactory.getLogger(SpoolFiles.class).warn("Cannot close a spool file: {}", failure.getMessage());
        }
    }
}
