package dev.boltmem.model;

import dev.boltmem.common.Code;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.region.Manifests;
import dev.boltmem.region.view.RegionDirectory;
import dev.boltmem.region.view.RegionView;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Finds a model on a peer of the first release, which cannot list them, by the names that its regions must have. */
final class ModelLookups {
    private final RegionDirectory directory;
    private final String name;
    private final List<RegionView> found = new ArrayList<>();

    private ModelLookups(RegionDirectory directory, String name) {
        this.directory = directory;
        this.name = name;
    }

    static CompletableFuture<List<Model>> find(RegionDirectory directory, String name) {
        ModelLookups lookups = new ModelLookups(directory, name);
        return lookups.partsFrom(0)
                .thenCompose(ended -> lookups.part(name + ":files"))
                .thenCompose(any -> lookups.get(name))
                .thenApply(manifest -> lookups.found.isEmpty() ? List.of() : List.of(lookups.describe(manifest)));
    }

    private CompletableFuture<Boolean> partsFrom(int number) {
        return part(name + ":" + number)
                .thenCompose(exists -> exists ? partsFrom(number + 1) : CompletableFuture.completedFuture(false));
    }

    private CompletableFuture<Boolean> part(String ref) {
        return get(ref).thenApply(region -> region.filter(
                        part -> name.equals(part.labels().get(Manifests.PART_OF)))
                .map(found::add)
                .isPresent());
    }

    private CompletableFuture<Optional<RegionView>> get(String ref) {
        return Futures.recover(
                directory.get(RegionDirectory.Lookup.plain(ref)).thenApply(Optional::of),
                Code.REGION_NOT_FOUND,
                Optional.empty());
    }

    private Model describe(Optional<RegionView> manifest) {
        manifest.ifPresent(found::add);
        RegionView last = found.get(found.size() - 1);
        return Model.of(
                name,
                last.node(),
                manifest.isPresent() && found.stream().allMatch(RegionView::sealed) ? Model.WHOLE : Model.PARTIAL,
                last.labels(),
                found.stream()
                        .map(region -> new Model.Member(String.valueOf(region.name()), region.id(), region.size()))
                        .toList());
    }
}
