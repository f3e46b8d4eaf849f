package dev.boltmem.client.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds a hub id in the cache that huggingface_hub keeps. It downloads nothing. */
public final class HubCache {
    private HubCache() {}

    public static boolean isId(String text) {
        return text.matches("(\\w[\\w.-]*/)?\\w[\\w.-]*") && !text.endsWith(".safetensors") && !text.endsWith(".json");
    }

    public static Path folder(Map<String, String> environment) {
        String home = environment.getOrDefault("HOME", System.getProperty("user.home"));
        String folder = Stream.of(
                        Map.entry("HF_HUB_CACHE", ""),
                        Map.entry("HUGGINGFACE_HUB_CACHE", ""),
                        Map.entry("HF_HOME", "/hub"),
                        Map.entry("XDG_CACHE_HOME", "/huggingface/hub"))
                .filter(variable -> environment.containsKey(variable.getKey()))
                .map(variable -> environment.get(variable.getKey()) + variable.getValue())
                .findFirst()
                .orElse("~/.cache/huggingface/hub");
        return Path.of(folder.startsWith("~/") ? home + folder.substring(1) : folder);
    }

    public static Optional<Path> find(Path cache, String hubId) {
        Path repository = cache.resolve("models--" + hubId.replace("/", "--"));
        Path snapshot = snapshotIfRepository(repository);
        return snapshot.equals(repository) || !Files.isDirectory(snapshot) ? Optional.empty() : Optional.of(snapshot);
    }

    /** A repository's folder in the cache stands for its main snapshot. */
    public static Path snapshotIfRepository(Path path) {
        Path main = path.resolve("refs/main");
        if (!String.valueOf(path.getFileName()).startsWith("models--") || !Files.isRegularFile(main)) {
            return path;
        }
        try (ModelFile file = ModelFile.open(main)) {
            return ModelFile.spelled(path.resolve("snapshots"), new String(file.start(), UTF_8).strip());
        }
    }
}
