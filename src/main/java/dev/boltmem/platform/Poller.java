package dev.boltmem.platform;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Waits until one of several sockets can be read, or has been closed. For use by one thread. */
public final class Poller {
    private static final int ENTRY_BYTES = 8;

    static {
        Shim.bind(Poller.class);
    }

    private final ByteBuffer entries;
    private final long entriesAddress;

    public Poller(int maxSockets) {
        entries = ByteBuffer.allocateDirect(maxSockets * ENTRY_BYTES).order(ByteOrder.nativeOrder());
        entriesAddress = RawMemory.addressOf(entries);
    }

    /** Returns false if none was ready in time. */
    public boolean await(List<NativeSocket> sockets, int timeoutMs) throws IOException {
        int acquired = 0;
        try {
            for (; acquired < sockets.size(); acquired++) {
                entries.putInt(
                        acquired * ENTRY_BYTES,
                        sockets.get(acquired).descriptor().acquire());
            }
            return Shim.check(bm_poll_readable(entriesAddress, acquired, timeoutMs), "poll") > 0;
        } finally {
            for (int i = 0; i < acquired; i++) {
                sockets.get(i).descriptor().release();
            }
            Reference.reachabilityFence(entries);
        }
    }

    /** Whether the socket at this place in the last list was ready. */
    public boolean isReady(int index) {
        return entries.getInt(index * ENTRY_BYTES + 4) != 0;
    }

    private static native int bm_poll_readable(long pairsAddress, int count, int timeoutMs);
}
