package dev.boltmem.cli;

import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The name that a model gets from its path. */
final class ModelName {
    private static final Pattern HUB_SNAPSHOT = Pattern.compile(".*/models--(?:[^/]*--)?([^/]+)/snapshots/[^/]+");

    private ModelName() {}

    /** Links are not followed, since those in a Hugging Face cache lead to hashes. */
    static String of(Path path) {
        String named = path.toAbsolutePath()
                .normalize()
                .toString()
                .replaceFirst("/model\\.safetensors(\\.index\\.json)?$", "")
                .replaceFirst("(\\.safetensors)?(\\.index\\.json)?$", "");
        Matcher snapshot = HUB_SNAPSHOT.matcher(named);
        String name = (snapshot.matches() ? snapshot.group(1) : named.substring(named.lastIndexOf('/') + 1))
                .replaceAll("[^A-Za-z0-9._:-]+", "-")
                .replaceAll("^[-.]+|-+$", "");
        if (name.isEmpty() || name.startsWith("r_")) {
            throw CommandFailure.usage("No name can be made from " + path + ". Give one with --name.");
        }
        return name;
    }
}
