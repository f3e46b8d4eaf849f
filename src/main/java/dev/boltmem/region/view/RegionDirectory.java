package dev.boltmem.region.view;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The region calls that take {@code ?node=}, as any one node answers them. */
public interface RegionDirectory {
    /** With no condition and no {@code waitMs}, a failed region is shown, not refused. */
    record Lookup(
            String region,
            @Nullable Long signal,
            @Nullable Boolean sealed,
            @Nullable Boolean checksum,
            @Nullable Long waitMs) {
        public static Lookup plain(String region) {
            return new Lookup(region, null, null, null, null);
        }
    }

    /** Finds a node's directory by its name. */
    @FunctionalInterface
    interface ByNode {
        RegionDirectory of(@Nullable String node);
    }

    CompletableFuture<RegionView> get(Lookup lookup);

    CompletableFuture<RegionPage> list(RegionQuery query);

    CompletableFuture<Void> delete(String ref);
}
