package dev.boltmem.worker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.boltmem.platform.NativeException;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.Os;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The Unix socket's place in the file system, which one broker has at a time. */
public final class SocketFile implements AutoCloseable {
    private static final int DEFAULT_PORT = 7470;
    private static final int SOCKET_TYPE = 0xC000;
    private static final int TYPE_BITS = 0xF000;

    private final Path path;
    private final FileChannel lock;
    private final NativeListener listener;

    private SocketFile(Path path, FileChannel lock, NativeListener listener) {
        this.path = path;
        this.lock = lock;
        this.listener = listener;
    }

    /** In a folder that only this user can enter. Brokers on different REST ports get different sockets. */
    public static Path defaultPath(int restPort) throws IOException {
        // Not under the temporary folder of macOS, whose name alone takes half of what a socket's path may have.
        Path folder = Path.of("/tmp/boltmem-" + Os.userId());
        Files.createDirectories(
                folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        Map<String, Object> found =
                Files.readAttributes(folder, "unix:uid,mode,isDirectory", LinkOption.NOFOLLOW_LINKS);
        if (!Objects.equals(found.get("uid"), (int) Os.userId())
                || !Objects.equals(found.get("isDirectory"), true)
                || ((int) requireNonNull(found.get("mode")) & 0x3f) != 0) {
            throw new IOException(folder + " is not a private folder of this user. Remove it, or set boltmem.socket");
        }
        String suffix = restPort == 0 ? "-pid" + ProcessHandle.current().pid() : "-" + restPort;
        return folder.resolve("boltmem" + (restPort == DEFAULT_PORT ? "" : suffix) + ".sock");
    }

    /** Replaces a socket that a dead broker left. With a group, its members may connect too. */
    public static SocketFile claim(Path path, @Nullable String group) throws IOException {
        int mostBytes = Os.isMac() ? 103 : 107;
        int bytes = path.toString().getBytes(UTF_8).length;
        if (bytes > mostBytes) {
            throw new IOException("The socket's path has " + bytes + " bytes, and the system allows " + mostBytes + ": "
                    + path + ". Set a shorter boltmem.socket");
        }
        Files.createDirectories(requireNonNull(path.getParent()));
        FileChannel lock = lock(path);
        try {
            removeStale(path);
            SocketFile file = new SocketFile(path, lock, NativeListener.at(path));
            file.restrictTo(group);
            return file;
        } catch (IOException failure) {
            lock.close();
            throw failure;
        }
    }

    private static FileChannel lock(Path path) throws IOException {
        FileChannel lock =
                FileChannel.open(Path.of(path + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        try {
            if (lock.tryLock() != null) {
                return lock;
            }
        } catch (OverlappingFileLockException heldInThisProcess) {
            // The same as a lock that another process holds.
        }
        lock.close();
        throw new IOException(
                "Another broker is using the socket " + path + ". Stop it, or set another boltmem.socket");
    }

    private static void removeStale(Path path) throws IOException {
        if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            return;
        }
        if (((int) Files.getAttribute(path, "unix:mode", LinkOption.NOFOLLOW_LINKS) & TYPE_BITS) != SOCKET_TYPE) {
            throw new IOException(path + " exists and is not a socket. Move it, or set another boltmem.socket");
        }
        try {
            NativeSocket.connect(path, 1000).close();
        } catch (NativeException nobodyListens) {
            Files.delete(path);
            return;
        }
        throw new IOException("Another program is listening on " + path + ". Set another boltmem.socket");
    }

    private void restrictTo(@Nullable String group) throws IOException {
        try {
            if (group != null) {
                Files.getFileAttributeView(path, PosixFileAttributeView.class)
                        .setGroup(path.getFileSystem()
                                .getUserPrincipalLookupService()
                                .lookupPrincipalByGroupName(group));
            }
            Files.setPosixFilePermissions(
                    path, PosixFilePermissions.fromString(group == null ? "rw-------" : "rw-rw----"));
        } catch (IOException failure) {
            close();
            throw new IOException(
                    "Cannot give " + path + " to the group " + group + " (boltmem.socket-group), which must exist and"
                            + " have this user as a member: " + failure,
                    failure);
        }
    }

    public Path path() {
        return path;
    }

    NativeListener listener() {
        return listener;
    }

    @Override
    public void close() throws IOException {
        if (lock.isOpen()) {
            listener.close();
            Files.deleteIfExists(path);
            lock.close();
        }
    }
}
