package dev.boltmem.files;

import dev.boltmem.common.Json;
import dev.boltmem.common.Problem;
import dev.boltmem.wire.Message;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The file by which a broker knows a folder that it wrote, and what it put there. It is a stored format. */
record Marker(int version, List<String> files) {
    static final String NAME = ".boltmem-sync";

    private static final int VERSION = 1;

    static void write(Path folder, List<String> files) throws IOException {
        Files.write(
                folder.resolve(NAME),
                Json.MAPPER.writeValueAsBytes(new Marker(VERSION, files)),
                StandardOpenOption.CREATE,
                StandardOpenOption.TRUNCATE_EXISTING,
                StandardOpenOption.WRITE,
                StandardOpenOption.SYNC);
    }

    static boolean isIn(Path folder) {
        return Files.isRegularFile(folder.resolve(NAME), LinkOption.NOFOLLOW_LINKS);
    }

    /** Why replacing what is at this path could lose something of the user's, as a clause. Null if it could not. */
    static @Nullable String whyNotOurs(Path folder) throws IOException {
        if (!Files.exists(folder, LinkOption.NOFOLLOW_LINKS)) {
            return null;
        }
        if (!Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)) {
            return "is a file or a link";
        }
        Set<String> written = isIn(folder) ? listedIn(folder) : Set.of();
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(path -> !Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS))
                    .map(path -> folder.relativize(path).toString())
                    .filter(path -> !path.equals(NAME) && !("/" + path).endsWith("/.DS_Store"))
                    .filter(path -> !written.contains(FileNames.folded(path)))
                    .findFirst()
                    .map(path -> "has " + path + ", which no sync wrote")
                    .orElse(null);
        }
    }

    /** None, if the marker is damaged or from a later release. */
    private static Set<String> listedIn(Path folder) throws IOException {
        try {
            Marker marker = Message.parse(Files.readAllBytes(folder.resolve(NAME)), 0, Marker.class);
            return marker.version == VERSION
                    ? marker.files.stream().map(FileNames::folded).collect(Collectors.toSet())
                    : Set.of();
        } catch (Problem damaged) {
            return Set.of();
        }
    }
}
