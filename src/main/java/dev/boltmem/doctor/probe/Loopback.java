package dev.boltmem.doctor.probe;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.ProbeDomain;
import dev.boltmem.platform.QueuePair;
import dev.boltmem.platform.VerbsDevice;
import dev.boltmem.platform.VerbsDevice.MemoryRegion;
import java.io.IOException;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** Has a device copy within one MR, over a queue pair that is connected to itself. Not for Thunderbolt. */
final class Loopback {
    private static final int DEPTH = 4;
    private static final int PSN = 1;

    private Loopback() {}

    static void copy(
            ProbeDomain domain, String deviceName, MemoryRegion region, long from, long to, int length, int timeoutMs)
            throws IOException {
        QueuePair pair = domain.createReliableQueuePair(DEPTH);
        try {
            connectToItself(pair, VerbsDevice.open(deviceName));
            pair.postReceive(0, region.address() + to, length, region.lkey());
            pair.postSend(1, region.address() + from, length, region.lkey());
            awaitBothCompletions(pair, timeoutMs);
        } finally {
            pair.destroy();
        }
    }

    private static void connectToItself(QueuePair pair, VerbsDevice device) throws IOException {
        VerbsDevice.Port port = device.port();
        // Of two GIDs for one address, the later is RoCE v2.
        int index = PortProbe.gids(device, port).stream()
                .max(Comparator.comparing(PortProbe.Gid::ipv4).thenComparing(PortProbe.Gid::index))
                .orElseThrow(() -> new Steps.Skip("the port has no GID"))
                .index();
        String gid = HexFormat.of().formatHex(Objects.requireNonNull(device.gid(index)));
        pair.moveToInit(VerbsDevice.ACCESS_LOCAL_WRITE);
        pair.moveToReadyToReceive(new QueuePair.Address(gid, port.lid(), pair.number(), PSN), port.mtu(), index, 1);
        pair.moveToReadyToSend(PSN);
    }

    private static void awaitBothCompletions(QueuePair pair, int timeoutMs) throws IOException {
        long deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(timeoutMs);
        for (int completed = 0; completed < 2; ) {
            int count = pair.poll();
            for (int i = 0; i < count; i++) {
                if (pair.completedStatus(i) != 0) {
                    throw new IOException("a message to itself completed with status " + pair.completedStatus(i));
                }
            }
            completed += count;
            if (count == 0 && (System.nanoTime() - deadlineNanos > 0 || !Threads.sleep(1))) {
                throw new IOException("a message to itself did not arrive in " + timeoutMs + " ms");
            }
        }
    }
}
