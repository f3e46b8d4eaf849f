package dev.boltmem.files;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Checks the names that a caller gives, before any of them touches a disk. */
final class FileNames {
    private static final int MAX_LENGTH = 512;
    private static final int MAX_NAME_DEPTH = 4;

    private FileNames() {}

    /** A dot would hide it, or make it one of the broker's own. */
    static Path checkFolder(String name) {
        Path path = checkRelative("name", name);
        if (name.startsWith(".") || name.contains("/.") || path.getNameCount() > MAX_NAME_DEPTH) {
            throw Problem.invalid(
                    "The name %s must have at most %d parts, and none that starts with a dot.",
                    Text.quote(name), MAX_NAME_DEPTH);
        }
        return path;
    }

    /** A Mac's disk takes names for the same that differ only in case or in how accents are composed. */
    static void checkFiles(List<String> paths) {
        Map<String, String> files = new HashMap<>(Map.of(Marker.NAME, Marker.NAME));
        for (String path : paths) {
            checkRelative("A file's path", path);
            refuseClash(path, files.put(folded(path), path));
        }
        for (String path : paths) {
            for (int slash = path.indexOf('/'); slash > 0; slash = path.indexOf('/', slash + 1)) {
                refuseClash(path, files.get(folded(path.substring(0, slash))));
            }
        }
    }

    static String folded(String path) {
        return Normalizer.normalize(path, Normalizer.Form.NFC).toLowerCase(Locale.ROOT);
    }

    private static void refuseClash(String path, @Nullable String other) {
        if (other != null) {
            throw Problem.invalid(
                    "%s and %s cannot both be in a folder on a Mac. Rename one.", Text.quote(other), Text.quote(path));
        }
    }

    private static Path checkRelative(String what, String text) {
        List<String> parts = List.of(text.split("/", -1));
        boolean leaves = parts.contains("") || parts.contains(".") || parts.contains("..");
        if (leaves || text.length() > MAX_LENGTH || text.chars().anyMatch(Character::isISOControl)) {
            throw Problem.invalid(
                    "%s is %s. It must stay inside boltmem.models-dir, so it cannot start with / or have an empty part, . or .. in it. Nor can it have a control character, or over %d others.",
                    what, Text.quote(text), MAX_LENGTH);
        }
        try {
            return Path.of(text);
        } catch (InvalidPathException unmappable) {
            throw Problem.invalid(
                    "%s is %s, which this broker's locale cannot name. Start it with bin/boltmem.",
                    what, Text.quote(text));
        }
    }
}
