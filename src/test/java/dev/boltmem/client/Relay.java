package dev.boltmem.client;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Callable;

/** Forwards TCP on loopback, and can slow bulk data to a trickle, so that a test finds a transfer still running. */
public final class Relay implements AutoCloseable {
    private static final int PIECE_BYTES = 64 << 10;
    private static final int SMALL_BYTES = 4 << 10;
    private static final long PAUSE_MS = 20;

    private final ServerSocket listener;
    private volatile boolean slow;

    public Relay(int targetPort) {
        this(listen(), targetPort);
    }

    public Relay(ServerSocket listener, int targetPort) {
        this.listener = listener;
        inBackground(() -> {
            while (!listener.isClosed()) {
                Socket caller = listener.accept();
                Socket target = new Socket(InetAddress.getLoopbackAddress(), targetPort);
                inBackground(() -> forward(caller, target));
                inBackground(() -> forward(target, caller));
            }
            return null;
        });
    }

    private static ServerSocket listen() {
        try {
            return new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    public int port() {
        return listener.getLocalPort();
    }

    public void setSlow(boolean slow) {
        this.slow = slow;
    }

    private Void forward(Socket from, Socket to) throws IOException, InterruptedException {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] piece = new byte[PIECE_BYTES];
            for (int count = from.getInputStream().read(piece);
                    count >= 0;
                    count = from.getInputStream().read(piece)) {
                to.getOutputStream().write(piece, 0, count);
                if (slow && count > SMALL_BYTES) {
                    Thread.sleep(PAUSE_MS);
                }
            }
            return null;
        }
    }

    private static void inBackground(Callable<Void> work) {
        Thread thread = new Thread(
                () -> {
                    try {
                        work.call();
                    } catch (Exception ended) {
                        // One side has closed.
                    }
                },
                "relay");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
