package dev.boltmem.bench;

import dev.boltmem.client.Broker;
import dev.boltmem.client.Region;
import dev.boltmem.platform.Checksum;
import dev.boltmem.platform.RawMemory;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Times one call of the link process's own CRC32C over a region's own memory. */
public final class BareCrc {
    private BareCrc() {}

    /** Takes the broker's URL and the region's id. */
    public static void main(String[] arguments) throws IOException {
        Rounds rounds = new Rounds();
        try (Broker broker = Broker.connect(arguments[0]);
                Region region = broker.open(arguments[1])) {
            ByteBuffer bytes = region.window();
            Checksum crc = new Checksum();
            rounds.serve(() -> {
                long start = System.nanoTime();
                crc.add(RawMemory.addressOf(bytes), bytes.capacity());
                return System.nanoTime() - start;
            });
        }
    }
}
