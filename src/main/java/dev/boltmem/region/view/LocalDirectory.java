package dev.boltmem.region.view;

import dev.boltmem.common.MappedList;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.region.Checksums;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import dev.boltmem.region.Waits;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** This node's own answers. */
public final class LocalDirectory implements RegionDirectory {
    private final Regions regions;
    private final Waits waits;
    private final Checksums checksums;
    private final RegionViews views;

    public LocalDirectory(Regions regions, Waits waits, Checksums checksums, RegionViews views) {
        this.regions = regions;
        this.waits = waits;
        this.checksums = checksums;
        this.views = views;
    }

    @Override
    public CompletableFuture<RegionView> get(Lookup lookup) {
        if (lookup.equals(Lookup.plain(lookup.region()))) {
            return CompletableFuture.completedFuture(views.of(regions.get(lookup.region())));
        }
        Waits.Condition condition = new Waits.Condition(
                Objects.requireNonNullElse(lookup.signal(), 0L),
                Objects.requireNonNullElse(lookup.sealed(), false),
                Objects.requireNonNullElse(lookup.checksum(), false) ? checksums : null);
        CompletableFuture<Region> wait =
                waits.await(lookup.region(), condition, Objects.requireNonNullElse(lookup.waitMs(), 0L));
        CompletableFuture<RegionView> answer = wait.thenApply(views::of);
        // A caller that fails the answer has gone, and its wait must not take up a place.
        Futures.then(answer, view -> {}, wait::completeExceptionally);
        return answer;
    }

    @Override
    public CompletableFuture<RegionPage> list(RegionQuery query) {
        Regions.Page page = regions.list(query.filter(), query.newestFirst(), query.after(), (int) query.limit());
        return CompletableFuture.completedFuture(
                new RegionPage(new MappedList<>(page.regions(), views::of), page.next()));
    }

    @Override
    public CompletableFuture<Void> delete(String ref) {
        return regions.delete(regions.get(ref));
    }
}
