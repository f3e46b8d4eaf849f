package dev.boltmem.bench;

import dev.boltmem.client.Broker;
import dev.boltmem.client.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Times one call of the JDK's CRC32C, which the link process uses too, over a region's own memory. */
public final class BareCrc {
    private BareCrc() {}

    /** Takes the broker's URL and the region's id. */
    public static void main(String[] arguments) throws IOException {
        Rounds rounds = new Rounds();
        try (Broker broker = Broker.connect(arguments[0]);
                Region region = broker.open(arguments[1])) {
            ByteBuffer bytes = region.window();
            CRC32C crc = new CRC32C();
            rounds.serve(() -> {
                long start = System.nanoTime();
                crc.update(bytes.clear());
                return System.nanoTime() - start;
            });
        }
    }
}
