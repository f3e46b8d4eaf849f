package dev.boltmem.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** One test's own copy of the doubles of Apple's frameworks. See native/test/apple/README.md. */
public record AppleDoubles(Path folder) {
    private static final Path BUILT = Path.of("target/native-test/apple");

    public static AppleDoubles installIn(Path parent, String scenario) throws IOException {
        assertThat(BUILT)
                .as("the doubles; build them with: make -C native/test OUT=$PWD/target/native-test libs")
                .isDirectory();
        AppleDoubles doubles = new AppleDoubles(parent.resolve("apple"));
        try (Stream<Path> files = Files.walk(BUILT)) {
            for (Path file : files.toList()) {
                Files.copy(file, doubles.folder.resolve(BUILT.relativize(file)));
            }
        }
        doubles.play(scenario);
        return doubles;
    }

    public String root() {
        return folder.toString();
    }

    public void play(String scenario) throws IOException {
        Files.writeString(folder.resolve("scenario"), scenario);
    }

    public List<String> violations() throws IOException {
        return lines("violations");
    }

    public List<String> events() throws IOException {
        return lines("events");
    }

    List<String> liveObjects() throws IOException {
        return lines("live");
    }

    private List<String> lines(String name) throws IOException {
        return Files.exists(folder.resolve(name)) ? Files.readAllLines(folder.resolve(name)) : List.of();
    }
}
