package dev.boltmem.worker;

import dev.boltmem.common.Text;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.wire.Acceptor;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps accepting connections at the socket's path, also after a cleaner of /tmp has removed it. */
final class Listening implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Listening.class);
    private static final long CHECK_MS = 1000;

    private final SocketFile file;
    private final Function<NativeListener, Acceptor> accept;
    private final Thread thread;
    private Acceptor acceptor;
    private boolean closed;
    private volatile @Nullable String problem;

    Listening(SocketFile file, Function<NativeListener, Acceptor> accept) {
        this.file = file;
        this.accept = accept;
        acceptor = accept.apply(file.listener());
        // Not on the timers' thread, as a file system can block.
        thread = Threads.start("socket-file", () -> {
            while (Threads.sleep(CHECK_MS)) {
                check();
            }
        });
    }

    @Nullable
    String problem() {
        return problem;
    }

    private synchronized void check() {
        try {
            if (!closed && file.restore()) {
                Acceptor earlier = acceptor;
                acceptor = accept.apply(file.listener());
                earlier.close();
                LOG.warn("The socket {} was removed, and has been bound again", file.path());
            }
            problem = null;
        } catch (IOException | RuntimeException failure) {
            String found = "The socket " + file.path() + " or its lock was removed, and cannot be restored. "
                    + Text.sentence(
                            failure instanceof FileSystemException ? failure.toString() : Text.causeOf(failure));
            if (!found.equals(problem)) {
                LOG.warn("{}", found);
            }
            problem = found;
        }
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        thread.interrupt();
        acceptor.close();
        file.close();
    }
}
