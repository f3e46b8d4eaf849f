package dev.boltmem.region;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** This node's own answers. */
public final class LocalDirectory implements RegionDirectory {
    private final Regions regions;
    private final Waits waits;
    private final RegionViews views;

    public LocalDirectory(Regions regions, Waits waits, RegionViews views) {
        this.regions = regions;
        this.waits = waits;
        this.views = views;
    }

    @Override
    public CompletableFuture<RegionView> get(Lookup lookup) {
        if (lookup.signal() == null && lookup.sealed() == null && lookup.waitMs() == null) {
            return CompletableFuture.completedFuture(views.of(regions.get(lookup.region())));
        }
        Waits.Condition condition = new Waits.Condition(
                Objects.requireNonNullElse(lookup.signal(), 0L), Objects.requireNonNullElse(lookup.sealed(), false));
        return waits.await(lookup.region(), condition, Objects.requireNonNullElse(lookup.waitMs(), 0L))
                .thenApply(views::of);
    }

    @Override
    public CompletableFuture<Void> delete(String ref) {
        return regions.delete(regions.get(ref));
    }
}
