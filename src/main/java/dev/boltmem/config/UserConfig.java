package dev.boltmem.config;

import java.nio.file.Path;
import java.util.Map;

/** The file that {@code init} and {@code join} write, and that a broker reads if it is there. */
public final class UserConfig {
    public static final String VARIABLE = "BOLTMEM_CONFIG";

    private UserConfig() {}

    public static Path path() {
        return path(System.getProperty("user.home"));
    }

    public static Path path(String home) {
        String given = System.getenv(VARIABLE);
        return (given == null || given.isEmpty() ? Path.of(home, ".config", "boltmem", "config.yml") : Path.of(given))
                .toAbsolutePath();
    }

    /** The default properties with which Spring reads it, as YAML whatever its name. */
    public static Map<String, Object> loading(Path file) {
        return Map.of(
                "spring.config.additional-location[0]",
                "optional:" + file.toUri().toASCIIString() + "[.yml]");
    }
}
