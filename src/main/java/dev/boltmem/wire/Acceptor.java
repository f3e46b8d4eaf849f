package dev.boltmem.wire;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeListener;
import dev.boltmem.platform.NativeSocket;
import java.io.IOException;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts connections up to a bound, and serves each on a thread of its own. */
public final class Acceptor implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Acceptor.class);
    private static final int CLOSE_CHECK_MS = 500;

    private final NativeListener listener;
    private final Thread thread;
    private volatile boolean closed;

    /** Both callbacks own the socket that they are given. {@code refuse} runs on the accepting thread. */
    public Acceptor(
            String name,
            NativeListener listener,
            int maxAtOnce,
            Consumer<NativeSocket> serve,
            Consumer<NativeSocket> refuse) {
        this.listener = listener;
        Semaphore room = new Semaphore(maxAtOnce);
        thread = Threads.start(
                name + "-accept",
                () -> acceptAll(name, socket -> {
                    if (!room.tryAcquire()) {
                        refuse.accept(socket);
                        return;
                    }
                    try {
                        Threads.start(name, () -> {
                            try {
                                serve.accept(socket);
                            } finally {
                                room.release();
                            }
                        });
                    } catch (OutOfMemoryError noThread) {
                        room.release();
                        refuse.accept(socket);
                    }
                }));
    }

    private void acceptAll(String name, Consumer<NativeSocket> accepted) {
        boolean failing = false;
        while (!closed) {
            try {
                NativeSocket socket = listener.accept(CLOSE_CHECK_MS);
                failing = false;
                if (socket != null) {
                    accepted.accept(socket);
                }
            } catch (IOException failure) {
                if (!closed) {
                    // Once for each spell: without descriptors it fails for as long as a caller waits.
                    if (!failing) {
                        LOG.warn("Cannot accept a {} connection: {}", name, failure.getMessage());
                    }
                    failing = true;
                    Threads.sleep(CLOSE_CHECK_MS);
                }
            }
        }
    }

    /** Returns once the address is free again. Connections that are being served stay open. */
    @Override
    public void close() {
        closed = true;
        listener.close();
        try {
            thread.join(4L * CLOSE_CHECK_MS);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
