package dev.boltmem.region;

import dev.boltmem.common.Limits;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.RawMemory;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;

/** Hashes sealed regions, each once and only when asked, so that a KV cache's seal costs nothing. */
public final class Checksums implements AutoCloseable {
    private static final int THREADS = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
    private static final int STEP_BYTES = 1 << 20;

    private final Holds holds;
    private final ExecutorService hashers = Threads.pool("checksum", THREADS, Limits.REGIONS);

    public Checksums(Holds holds) {
        this.holds = holds;
    }

    /** Completes when the sealed region shows its checksum. */
    CompletableFuture<String> of(Region region) {
        return region.checksumOnce(() -> Futures.supply(hashers, () -> hash(region)));
    }

    private String hash(Region region) {
        try (Hold hold = holds.take(region, new Holder("checksum", region.id(), null))) {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            for (long offset = 0; offset < region.size(); offset += STEP_BYTES) {
                region.checkUsable();
                int length = (int) Math.min(STEP_BYTES, region.size() - offset);
                digest.update(RawMemory.view(hold.address(offset, length), length));
            }
            return "sha256:" + HexFormat.of().formatHex(digest.digest());
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException("every JVM has SHA-256", impossible);
        }
    }

    @Override
    public void close() {
        hashers.shutdownNow();
    }
}
