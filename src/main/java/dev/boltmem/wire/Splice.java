package dev.boltmem.wire;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.NativeSocket;
import java.io.IOException;

/** Copies between two sockets in both directions, and closes both when either ends or is silent for too long. */
public final class Splice {
    private Splice() {}

    /** One direction runs on the calling thread. */
    public static void run(String threadName, NativeSocket one, NativeSocket other, int silenceTimeoutMs) {
        Threads.start(threadName, () -> copy(other, one, silenceTimeoutMs));
        copy(one, other, silenceTimeoutMs);
    }

    /** A socket that another process can use in place of this one, which may be encrypted. It takes this one over. */
    public static NativeSocket inTheClear(NativeSocket socket) throws IOException {
        if (!socket.isEncrypted()) {
            return socket;
        }
        NativeSocket.Pair pair = NativeSocket.pair();
        Threads.start("splice", () -> run("splice", socket, pair.first(), Integer.MAX_VALUE));
        return pair.second();
    }

    private static void copy(NativeSocket from, NativeSocket to, int silenceTimeoutMs) {
        try (from;
                to) {
            while (true) {
                to.write(from.readAvailable(silenceTimeoutMs), silenceTimeoutMs);
            }
        } catch (IOException ended) {
            // Both ends hear of it, as both sockets are closed.
        }
    }
}
