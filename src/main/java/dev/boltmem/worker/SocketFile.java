package dev.boltmem.worker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.Os;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The Unix socket's place in the file system, which one broker has at a time. */
public final class SocketFile implements AutoCloseable {
    private static final int DEFAULT_PORT = 7470;
    private static final int SOCKET_TYPE = 0xC000;
    private static final int TYPE_BITS = 0xF000;

    private final Path path;
    private final @Nullable String group;
    private final SocketFolder folder;
    private Claimed<FileChannel> lock;
    private Claimed<NativeListener> socket;

    /** What is open on a file. While it is, the file's key cannot pass to another file. */
    private record Claimed<T>(T open, Path path, Object fileKey) {
        boolean isStillThere() throws IOException {
            try {
                return fileKey.equals(keyOf(path));
            } catch (NoSuchFileException removed) {
                return false;
            }
        }
    }

    private SocketFile(Path path, @Nullable String group) throws IOException {
        this.path = path;
        this.group = group;
        folder = SocketFolder.at(requireNonNull(path.getParent()));
        lock = lock(path);
        try {
            socket = bind(path, group);
        } catch (IOException failure) {
            lock.open().close();
            throw failure;
        }
    }

    /** In a folder that only this user can enter. Brokers on different REST ports get different sockets. */
    public static Path defaultPath(int restPort) throws IOException {
        Path path = usualPath(restPort);
        SocketFolder.makePrivate(requireNonNull(path.getParent()));
        return path;
    }

    /** For a command, which has no broker to ask. The URL may be null for the default one. */
    public static Path expectedFor(@Nullable String url) {
        String given = System.getenv("BOLTMEM_SOCKET");
        if (given != null && !given.isEmpty()) {
            return Path.of(given);
        }
        Matcher port = Pattern.compile("\\w+://[^/]*:(\\d{1,5})(/.*)?").matcher(String.valueOf(url));
        return usualPath(port.matches() ? Integer.parseInt(port.group(1)) : DEFAULT_PORT);
    }

    private static Path usualPath(int restPort) {
        // Not under the temporary folder of macOS, whose name alone takes half of what a socket's path may have.
        Path folder = Path.of("/tmp/boltmem-" + Os.userId());
        String suffix = restPort == 0 ? "-pid" + ProcessHandle.current().pid() : "-" + restPort;
        return folder.resolve("boltmem" + (restPort == DEFAULT_PORT ? "" : suffix) + ".sock");
    }

    public static boolean isListening(Path path) throws IOException {
        return Files.exists(path) && NativeListener.isBound(path);
    }

    /** Replaces a socket that a dead broker left. With a group, its members may connect too. */
    public static SocketFile claim(Path path, @Nullable String group) throws IOException {
        checkLength(path);
        return new SocketFile(path, group);
    }

    public static void checkLength(Path path) throws IOException {
        int maxBytes = Os.isMac() ? 103 : 107;
        int bytes = path.toString().getBytes(UTF_8).length;
        if (bytes > maxBytes) {
            throw new IOException("The socket's path has " + bytes + " bytes, and the system allows " + maxBytes + ": "
                    + path + ". Set a shorter boltmem.socket");
        }
    }

    /** Claims again whatever has been removed, with the same checks. Returns true if there is a new listener. */
    synchronized boolean restore() throws IOException {
        if (!lock.isStillThere()) {
            folder.restore();
            Claimed<FileChannel> earlier = lock;
            lock = lock(path);
            earlier.open().close();
        }
        if (socket.isStillThere()) {
            return false;
        }
        folder.restore();
        socket = bind(path, group);
        return true;
    }

    private static Object keyOf(Path file) throws IOException {
        return requireNonNull(
                Files.readAttributes(file, BasicFileAttributes.class).fileKey());
    }

    private static Claimed<FileChannel> lock(Path path) throws IOException {
        Path file = Path.of(path + ".lock");
        FileChannel lock = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        try {
            if (lock.tryLock() != null) {
                return new Claimed<>(lock, file, keyOf(file));
            }
        } catch (OverlappingFileLockException heldInThisProcess) {
            // The same as a lock that another process holds.
        } catch (IOException failure) {
            lock.close();
            throw failure;
        }
        lock.close();
        throw new IOException(
                "Another broker is using the socket " + path + ". Stop it, or set another boltmem.socket");
    }

    private static Claimed<NativeListener> bind(Path path, @Nullable String group) throws IOException {
        removeStale(path);
        NativeListener listener = NativeListener.at(path);
        try {
            restrict(path, group);
            return new Claimed<>(listener, path, keyOf(path));
        } catch (IOException failure) {
            listener.close();
            Files.deleteIfExists(path);
            throw failure;
        }
    }

    private static void removeStale(Path path) throws IOException {
        if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            return;
        }
        if (((int) Files.getAttribute(path, "unix:mode", LinkOption.NOFOLLOW_LINKS) & TYPE_BITS) != SOCKET_TYPE) {
            throw new IOException(path + " exists and is not a socket. Move it, or set another boltmem.socket");
        }
        boolean bound;
        try {
            bound = NativeListener.isBound(path);
        } catch (IOException failure) {
            throw new IOException(
                    "Cannot tell whether a program listens on " + path + ": " + failure.getMessage(), failure);
        }
        if (bound) {
            throw new IOException("Another program is listening on " + path + ". Set another boltmem.socket");
        }
        Files.delete(path);
    }

    private static void restrict(Path path, @Nullable String group) throws IOException {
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
            throw new IOException(
                    "Cannot give " + path + " to the group " + group + " (boltmem.socket-group), which must exist and"
                            + " have this user as a member: " + failure,
                    failure);
        }
    }

    public Path path() {
        return path;
    }

    synchronized NativeListener listener() {
        return socket.open();
    }

    /** Leaves the path alone if another broker has claimed it. */
    @Override
    public synchronized void close() throws IOException {
        if (lock.open().isOpen()) {
            try {
                if (socket.isStillThere()) {
                    Files.deleteIfExists(path);
                }
            } finally {
                socket.open().close();
                lock.open().close();
            }
        }
    }
}
