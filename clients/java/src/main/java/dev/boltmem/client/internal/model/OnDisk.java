package dev.boltmem.client.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.internal.http.Target;
import dev.boltmem.client.internal.json.Characters;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A model's files on this machine: what they hold, where they came from, and the names that it may go by.
 *
 * @param source the hub id, or else the path with no links in it
 * @param version changes with any file's name, size or time
 */
public record OnDisk(
        Path path,
        List<Shard> shards,
        Map<String, byte[]> files,
        String source,
        @Nullable String commit,
        String version) {
    private static final Pattern SNAPSHOT = Pattern.compile(".*/models--(?:([^/]*)--)?([^/]+)/snapshots/([^/]+)");
    private static final String USUAL_FILE = "/model\\.safetensors(\\.index\\.json)?$";
    private static final int MAX_LABEL_LENGTH = 500;

    public static OnDisk read(Path given, Consumer<String> notices) {
        Path path = HubCache.snapshotIfRepository(given);
        List<Shard> shards = Checkpoint.readHeaders(path, notices);
        boolean isFolder = Files.isDirectory(path);
        Path folder = isFolder ? path : path.toAbsolutePath().resolveSibling("");
        String fileName = isFolder ? "" : String.valueOf(path.getFileName());
        if (ShardNames.isShard(fileName)) {
            notices.accept(path + " is one shard of several. Give its folder for the whole model.");
        }
        StringBuilder stamps = new StringBuilder();
        shards.forEach(shard -> stamp(stamps, String.valueOf(shard.path().getFileName()), shard.version()));
        Map<String, byte[]> files = new LinkedHashMap<>();
        // A lone file among downloads must not take their other files along.
        if (isFolder || Files.exists(folder.resolve("config.json"))) {
            SmallFiles.find(folder, notices).forEach((name, version) -> {
                stamp(stamps, name, version);
                try (ModelFile file = ModelFile.open(folder.resolve(name))) {
                    files.put(name, file.read(0, (int) version.size()));
                }
            });
        }
        String source = real(folder).resolve(fileName).toString().replaceFirst(USUAL_FILE, "");
        Matcher snapshot = SNAPSHOT.matcher(source);
        String commit = snapshot.matches() ? snapshot.group(3) : null;
        if (commit != null) {
            source = (snapshot.group(1) == null ? "" : snapshot.group(1) + "/") + snapshot.group(2);
        }
        String version = digest(Objects.requireNonNullElse(commit, "") + "\n" + stamps);
        return new OnDisk(
                path, shards, files, Characters.last(source, MAX_LABEL_LENGTH), commit, version.substring(0, 32));
    }

    /** The second is for when another model has the first. */
    public List<String> defaultNames() {
        String name = usualName(path);
        Matcher snapshot = SNAPSHOT.matcher(named(path));
        return List.of(
                name,
                snapshot.matches() && snapshot.group(1) != null
                        ? asName(snapshot.group(1) + "--" + name)
                        : name + "-" + digest(source).substring(0, 8));
    }

    /** Links are not followed, since those in a Hugging Face cache lead to hashes. */
    static String usualName(Path path) {
        String named = named(path);
        Matcher snapshot = SNAPSHOT.matcher(named);
        String name = asName(snapshot.matches() ? snapshot.group(2) : named.substring(named.lastIndexOf('/') + 1));
        if (name.isEmpty() || Target.isRegionId(name)) {
            throw ApiException.invalid("No name can be made from " + path + ". Give one with --name.");
        }
        return name;
    }

    private static String named(Path path) {
        return path.toAbsolutePath()
                .normalize()
                .toString()
                .replaceFirst(USUAL_FILE, "")
                .replaceFirst("(\\.safetensors)?(\\.index\\.json)?$", "");
    }

    private static String asName(String text) {
        return text.replaceAll("[^A-Za-z0-9._:-]+", "-").replaceAll("^[-.]+|-+$", "");
    }

    private static void stamp(StringBuilder stamps, String name, ModelFile.Version version) {
        stamps.append(name + " " + version.size() + " " + version.modified().to(TimeUnit.MICROSECONDS) + "\n");
    }

    private static Path real(Path folder) {
        try {
            return folder.toRealPath();
        } catch (IOException failure) {
            throw ModelFile.unreadable(folder, failure);
        }
    }

    private static String digest(String text) {
        return Manifest.sha256(text.getBytes(UTF_8));
    }
}
