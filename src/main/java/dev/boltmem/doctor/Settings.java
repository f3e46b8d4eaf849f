package dev.boltmem.doctor;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** The command line, checked. A null library means the platform's, and no devices means all. */
record Settings(
        @Nullable String library,
        List<String> devices,
        String frameworkRoot,
        Path systemRoot,
        Path home,
        String searchPath,
        URI brokerUrl,
        @Nullable String token,
        @Nullable SSLContext tls,
        @Nullable String peer,
        long peerBytes,
        Duration timeout) {}
