package dev.boltmem.worker;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Folders;
import dev.boltmem.platform.Os;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** The socket's folder as it was at the start, so that it can be made again. */
record SocketFolder(Path path, int mode, int group, boolean wasPrivate) {
    private static final FileAttribute<Set<PosixFilePermission>> OWNER_ONLY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));
    private static final int GROUP_AND_OTHERS = 0x3f;
    private static final int PERMISSION_BITS = 0xfff;

    /** Makes the folder if it is missing. */
    static SocketFolder at(Path path) throws IOException {
        Folders.create(path);
        return new SocketFolder(
                path,
                (int) Files.getAttribute(path, "unix:mode") & PERMISSION_BITS,
                (int) Files.getAttribute(path, "unix:gid"),
                isPrivate(path));
    }

    /** Makes the folder if it is missing, and refuses one that anybody else could enter or replace. */
    static void makePrivate(Path path) throws IOException {
        Folders.create(path, OWNER_ONLY);
        if (!isPrivate(path)) {
            throw new IOException(path + " is not a private folder of this user. Remove it, or set boltmem.socket");
        }
    }

    private static boolean isPrivate(Path path) throws IOException {
        Map<String, Object> found = Files.readAttributes(path, "unix:uid,mode,isDirectory", LinkOption.NOFOLLOW_LINKS);
        return Objects.equals(found.get("uid"), (int) Os.userId())
                && Objects.equals(found.get("isDirectory"), true)
                && ((int) requireNonNull(found.get("mode")) & GROUP_AND_OTHERS) == 0;
    }

    void restore() throws IOException {
        Folders.create(Objects.requireNonNullElse(path.getParent(), path));
        if (wasPrivate) {
            makePrivate(path);
        } else if (!Files.exists(path)) {
            Files.createDirectory(path, OWNER_ONLY);
            try {
                Files.setAttribute(path, "unix:gid", group);
                Files.setAttribute(path, "unix:mode", mode);
            } catch (IOException refused) {
                Files.delete(path);
                throw refused;
            }
        }
    }
}
