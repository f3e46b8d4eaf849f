package dev.boltmem.doctor.check;

import dev.boltmem.client.ConnectOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The command line, checked. A null library means the platform's, and no devices means all. */
public record Settings(
        @Nullable String library,
        List<String> devices,
        String frameworkRoot,
        Path systemRoot,
        Path home,
        String searchPath,
        String brokerUrl,
        ConnectOptions connection,
        @Nullable String peer,
        long peerBytes,
        Duration timeout) {}
