package dev.boltmem.doctor.check;

import dev.boltmem.client.ConnectOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The command line, checked. A null library means the platform's, and no devices means all.
 *
 * @param reporting whether to ask the open questions too
 * @param clientEnvironment the variables with which a Python client finds the same broker
 */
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
        Duration timeout,
        boolean reporting,
        String python,
        Map<String, String> clientEnvironment) {}
