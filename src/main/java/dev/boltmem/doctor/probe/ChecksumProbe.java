package dev.boltmem.doctor.probe;

import dev.boltmem.platform.Checksum;
import dev.boltmem.platform.RawMemory;
import dev.boltmem.platform.SharedMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntSupplier;
import java.util.zip.CRC32C;

/** A child process that compares the broker's CRC32C with the JDK's, and times both on one core. */
public final class ChecksumProbe {
    public static final String CHECKSUM = "checksum";

    /** More than a processor's caches hold, like the payload of a transfer. */
    private static final int BYTES = 256 << 20;

    private static final int MESSAGE_BYTES = 128 << 10;
    private static final int PASSES = 20;

    private ChecksumProbe() {}

    public static void main(String[] arguments) {
        Steps.probe(() -> Steps.step(CHECKSUM, ChecksumProbe::measure));
    }

    private static String measure() throws IOException {
        long address = SharedMemory.create(BYTES).address();
        ByteBuffer bytes = RawMemory.view(address, BYTES);
        while (bytes.hasRemaining()) {
            bytes.putLong(ThreadLocalRandom.current().nextLong());
        }
        IntSupplier ours = () -> {
            Checksum checksum = new Checksum();
            for (int at = 0; at < BYTES; at += MESSAGE_BYTES) {
                checksum.add(address + at, MESSAGE_BYTES);
            }
            return checksum.value();
        };
        IntSupplier jdks = () -> {
            CRC32C checksum = new CRC32C();
            for (int at = 0; at < BYTES; at += MESSAGE_BYTES) {
                checksum.update(bytes.limit(at + MESSAGE_BYTES).position(at));
            }
            return (int) checksum.getValue();
        };
        if (ours.getAsInt() != jdks.getAsInt()) {
            throw new IOException("the broker's CRC32C differs from the JDK's");
        }
        String with = Checksum.USES_PMULL ? "with PMULL, and " + bestRate(jdks) + " with the JDK's" : "with the JDK's";
        return bestRate(ours) + " " + with + ", on one core";
    }

    private static String bestRate(IntSupplier pass) {
        long bestNanos = Long.MAX_VALUE;
        for (int i = 0; i < PASSES; i++) {
            long start = System.nanoTime();
            int unused = pass.getAsInt();
            bestNanos = Math.min(bestNanos, System.nanoTime() - start);
        }
        return String.format(Locale.ROOT, "%.1f GB/s", (double) BYTES / bestNanos);
    }
}
