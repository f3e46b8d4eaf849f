package dev.boltmem.doctor;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** One Mac's copy of the Thunderbolt simulator. See native/test/thunderbolt/README.md. */
record SimulatedPorts(Path folder) {
    /** Doctor offers misaligned memory on purpose, which the simulator would otherwise take for our mistake. */
    static final String LENIENT = "options misaligned_mr=refuse\n";

    static SimulatedPorts install(Path parent, String name, String configuration) throws IOException {
        Path folder = parent.resolve(name);
        Files.createDirectories(folder.resolve("faults"));
        Path fabric = Files.createDirectories(parent.resolve("fabric"));
        Files.copy(Path.of("target/native-test/thunderbolt/librdma.so"), folder.resolve("librdma.so"));
        Files.writeString(folder.resolve("thunderbolt.conf"), "fabric " + fabric + "\n" + configuration + "\n");
        return new SimulatedPorts(folder);
    }

    String library() {
        return folder.resolve("librdma.so").toString();
    }

    void inject(String fault) throws IOException {
        Files.writeString(folder.resolve("faults/fault"), fault + "\n");
    }

    List<String> events(String prefix) throws IOException {
        return lines("events").stream().filter(line -> line.startsWith(prefix)).toList();
    }

    List<String> violations() throws IOException {
        return lines("violations");
    }

    private List<String> lines(String name) throws IOException {
        return Files.exists(folder.resolve(name)) ? Files.readAllLines(folder.resolve(name)) : List.of();
    }
}
