package dev.boltmem.app.warmup;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.springframework.util.FileSystemUtils;

/** A private folder for the sockets of brokers that serve nobody. One that a killed broker left is replaced. */
record ScratchFolder(Path path) implements AutoCloseable {
    static ScratchFolder create(Path path) throws IOException {
        FileSystemUtils.deleteRecursively(path);
        return new ScratchFolder(Files.createDirectory(
                path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"))));
    }

    /** The settings of such a broker: on loopback, with secrets of its own, and with no device or disk. */
    Map<String, String> settingsOf(String node) {
        return new HashMap<>(Map.of(
                "boltmem.node", node,
                "boltmem.socket", path.resolve(node).toString(),
                "boltmem.capacity", "64MiB",
                "boltmem.cluster-secret", UUID.randomUUID().toString(),
                "boltmem.peer-address", "127.0.0.1",
                "boltmem.peer-port", "0",
                "boltmem.cache.memory", "0",
                "boltmem.rdma.enabled", "false",
                "boltmem.gpu.iosurface", "false",
                "boltmem.warm-up", "false"));
    }

    @Override
    public void close() throws IOException {
        FileSystemUtils.deleteRecursively(path);
    }
}
