package dev.boltmem.platform;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How much more memory Linux can give this process. Reserving more would summon the OOM killer, which may pick a
 * worker. macOS has none of these files, and so reports no bound.
 */
public final class MemoryHeadroom {
    public record Room(long bytes, String boundedBy) {}

    private final Path root;

    /** The root is the folder that holds {@code proc} and {@code sys}. */
    public MemoryHeadroom(Path root) {
        this.root = root;
    }

    public Room measure() {
        List<Room> rooms = new ArrayList<>(List.of(new Room(Long.MAX_VALUE, "nothing")));
        field(root.resolve("proc/meminfo"), "MemAvailable:")
                .ifPresent(kib -> rooms.add(new Room(kib * 1024, "the machine's available memory")));
        for (String line : lines(root.resolve("proc/self/cgroup"))) {
            String[] parts = line.split(":", 3);
            if (parts.length == 3 && parts[1].isEmpty()) {
                addCgroups(rooms, "sys/fs/cgroup", parts[2], "memory.max", "memory.current", "");
            } else if (parts.length == 3 && parts[1].contains("memory")) {
                addCgroups(
                        rooms,
                        "sys/fs/cgroup/memory",
                        parts[2],
                        "memory.limit_in_bytes",
                        "memory.usage_in_bytes",
                        "total_");
            }
        }
        return Collections.min(rooms, Comparator.comparingLong(Room::bytes));
    }

    /** Any ancestor's limit binds too, and in a container the group's own files are at the top of the mount. */
    private void addCgroups(
            List<Room> rooms, String mount, String group, String limitFile, String usageFile, String statPrefix) {
        Path top = root.resolve(mount);
        for (Path at = top.resolve("." + group).normalize(); at != null && at.startsWith(top); at = at.getParent()) {
            OptionalLong limit = field(at.resolve(limitFile), "");
            OptionalLong usage = field(at.resolve(usageFile), "");
            if (limit.isPresent() && usage.isPresent()) {
                Path stat = at.resolve("memory.stat");
                long reclaimable = field(stat, statPrefix + "inactive_file ").orElse(0)
                        + field(stat, statPrefix + "active_file ").orElse(0);
                long inUse = Math.max(0, usage.getAsLong() - reclaimable);
                rooms.add(new Room(
                        Math.max(0, limit.getAsLong() - inUse),
                        "the cgroup's limit of " + Sizes.format(limit.getAsLong())));
            }
        }
    }

    private static OptionalLong field(Path file, String prefix) {
        Pattern number = Pattern.compile(Pattern.quote(prefix) + "\\s*(\\d{1,18})(?: kB)?");
        return lines(file).stream()
                .map(number::matcher)
                .filter(Matcher::matches)
                .mapToLong(found -> Long.parseLong(found.group(1)))
                .findFirst();
    }

    private static List<String> lines(Path file) {
        try {
            return Files.readAllLines(file);
        } catch (IOException failure) {
            // A limit that is there but cannot be read now must not pass for no limit.
            if (failure instanceof FileSystemException notOpened && Files.isReadable(file)) {
                boolean outOfDescriptors = "Too many open files".equals(notOpened.getReason());
                throw Problem.of(
                        Code.NO_ROOM,
                        "Cannot tell how much memory is free: %s%s.",
                        failure.getMessage(),
                        outOfDescriptors ? NativeException.remedy("EMFILE") : "");
            }
            return List.of();
        }
    }
}
