package dev.boltmem.config;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import dev.boltmem.common.Token;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a secret from its key, or from the file that its {@code -file} key names. No message ever shows one. */
public final class Secrets {
    private static final int MIN_CLUSTER_SECRET_LENGTH = 32;

    private Secrets() {}

    public static @Nullable Token token(BoltmemProperties properties) {
        return token("boltmem.token", properties.token(), properties.tokenFile());
    }

    public static @Nullable Token metricsToken(BoltmemProperties properties) {
        return token("boltmem.metrics-token", properties.metricsToken(), properties.metricsTokenFile());
    }

    private static @Nullable Token token(String key, @Nullable String value, @Nullable String file) {
        String token = read(key, value, file);
        if (token != null && !token.matches("[\\x21-\\x7e]+")) {
            throw Problem.invalid("%s must be printable ASCII with no spaces, to fit in an HTTP header.", key);
        }
        return token == null ? null : new Token(token);
    }

    /** Empty without a cluster secret. The previous one comes second. */
    static List<String> clusterSecrets(BoltmemProperties properties) {
        String current =
                clusterSecret("boltmem.cluster-secret", properties.clusterSecret(), properties.clusterSecretFile());
        String previous = clusterSecret(
                "boltmem.previous-cluster-secret",
                properties.previousClusterSecret(),
                properties.previousClusterSecretFile());
        if (current == null && previous != null) {
            throw Problem.invalid("boltmem.previous-cluster-secret needs boltmem.cluster-secret, the new one.");
        }
        return Stream.of(current, previous).filter(Objects::nonNull).distinct().toList();
    }

    private static @Nullable String clusterSecret(String key, @Nullable String value, @Nullable String file) {
        String secret = read(key, value, file);
        if (secret != null && Text.characters(secret) < MIN_CLUSTER_SECRET_LENGTH) {
            throw Problem.invalid(
                    "%s has %d characters, and needs %d. Make one with `openssl rand -hex 32`.",
                    key, Text.characters(secret), MIN_CLUSTER_SECRET_LENGTH);
        }
        return secret;
    }

    private static @Nullable String read(String key, @Nullable String value, @Nullable String file) {
        boolean hasValue = value != null && !value.isBlank();
        if (file == null || file.isBlank()) {
            return value != null && hasValue ? value.strip() : null;
        }
        if (hasValue) {
            throw Problem.invalid("Set %s or %s-file, not both.", key, key);
        }
        try {
            String secret =
                    Files.readString(Path.of(file)).replaceFirst("^\uFEFF", "").strip();
            if (secret.isEmpty()) {
                throw Problem.invalid("%s-file names %s, which is empty.", key, file);
            }
            return secret;
        } catch (IOException failure) {
            throw Problem.invalid(
                    "%s-file names %s, which cannot be read as UTF-8 text: %s.",
                    key,
                    Files.exists(Path.of(file)) ? file : "a missing file (not shown, in case it is the secret itself)",
                    failure.getClass().getSimpleName());
        }
    }
}
