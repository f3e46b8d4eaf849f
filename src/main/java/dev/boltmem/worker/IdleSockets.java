package dev.boltmem.worker;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeSocket;
import dev.boltmem.platform.Poller;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Watches many sockets with one thread, since macOS may allow a process as few as 2,048. */
public final class IdleSockets implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(IdleSockets.class);
    private static final long RETRY_MS = 100;

    private final Map<NativeSocket, Runnable> watched = new ConcurrentHashMap<>();
    private final NativeSocket.Pair wakeUp = NativeSocket.pair();
    private final Poller poller;

    public IdleSockets(int maxSockets) throws IOException {
        poller = new Poller(maxSockets + 1);
        Threads.start("idle-sockets", this::watchAll);
    }

    /** Runs the action once, on the watching thread, when the socket can be read or either end has closed it. */
    public synchronized void watch(NativeSocket socket, Runnable action) {
        watched.put(socket, action);
        try {
            // If there is no room for the byte, earlier ones will wake the thread.
            wakeUp.first().writeSome(new byte[1], 0, null, 0);
        } catch (IOException closed) {
            // Nothing is watched any more.
        }
    }

    private void watchAll() {
        while (!wakeUp.second().isClosed()) {
            for (NativeSocket socket : awaitReady()) {
                Runnable action = watched.remove(socket);
                try {
                    if (action != null) {
                        action.run();
                    }
                } catch (RuntimeException | Error failure) {
                    LOG.error("A connection could not be served", failure);
                }
            }
        }
    }

    private List<NativeSocket> awaitReady() {
        List<NativeSocket> sockets = Stream.concat(Stream.of(wakeUp.second()), watched.keySet().stream())
                .toList();
        try {
            poller.await(sockets, Integer.MAX_VALUE);
            if (poller.isReady(0)) {
                wakeUp.second().readAvailable(0);
            }
            return IntStream.range(1, sockets.size())
                    .filter(poller::isReady)
                    .mapToObj(sockets::get)
                    .toList();
        } catch (IOException failure) {
            List<NativeSocket> closed =
                    sockets.stream().filter(NativeSocket::isClosed).toList();
            if (closed.isEmpty()) {
                Threads.sleep(RETRY_MS);
            }
            return closed;
        }
    }

    @Override
    public void close() {
        wakeUp.second().close();
        wakeUp.first().close();
    }
}
