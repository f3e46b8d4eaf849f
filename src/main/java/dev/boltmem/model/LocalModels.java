package dev.boltmem.model;

import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Limits;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.common.Sizes;
import dev.boltmem.memory.Allocator;
import dev.boltmem.memory.Slab;
import dev.boltmem.region.Manifests;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The models that this node's regions make up, and the room for another. */
public final class LocalModels {
    /** The sizes of a model's regions. {@code without} names the models that would be unloaded first. */
    public record Need(String name, List<Long> sizes, List<String> without) {}

    /** Slabs can be too fragmented even for what {@code fits}, so there may be {@code advice} for that case too. */
    @Schema(name = "ModelRoom")
    public record Room(boolean fits, @Nullable String advice) {}

    private final NodeIdentity self;
    private final Regions regions;
    private final Allocator allocator;

    public LocalModels(NodeIdentity self, Regions regions, Allocator allocator, MeterRegistry meters) {
        this.self = self;
        this.regions = regions;
        this.allocator = allocator;
        Gauge.builder("boltmem.models", () -> list().size())
                .description("Models on this node, with the copies that engines have prepared")
                .register(meters);
        Gauge.builder(
                        "boltmem.models.memory",
                        () -> list().stream().mapToLong(Model::bytes).sum())
                .description("The memory that they take")
                .baseUnit("bytes")
                .register(meters);
    }

    List<Model> list() {
        Map<String, List<Region>> partsByWhole =
                regions.list(region -> Manifests.wholeOf(region) != null, null, Limits.REGIONS).regions().stream()
                        .filter(part -> part.ref().startsWith(Manifests.wholeOf(part) + ":"))
                        .collect(Collectors.groupingBy(
                                part -> requireNonNull(Manifests.wholeOf(part)), TreeMap::new, Collectors.toList()));
        return partsByWhole.entrySet().stream()
                .map(model -> describe(model.getKey(), model.getValue()))
                .toList();
    }

    private Model describe(String name, List<Region> parts) {
        List<Region> all = new ArrayList<>(parts);
        Region manifest = regions.findManifest(name);
        if (manifest != null) {
            all.add(manifest);
        }
        boolean beingWritten = all.stream()
                .anyMatch(region -> region.owner() != null || (!region.status().sealed() && region.isHeld()));
        boolean complete = manifest != null
                && all.stream()
                        .allMatch(region ->
                                region.status().sealed() && region.status().failure() == null);
        return Model.of(
                name,
                self.name(),
                beingWritten ? Model.ARRIVING : complete ? Model.WHOLE : Model.PARTIAL,
                all.get(all.size() - 1).description().labels(),
                all.stream()
                        .map(region -> new Model.Member(region.ref(), region.id(), region.size()))
                        .toList());
    }

    Room room(Need need) {
        List<Long> lengths = need.sizes().stream()
                .map(size -> Sizes.roundUp(Limits.checkBetween("A size", size, 1, 1L << 44), Slab.PAGE_BYTES))
                .toList();
        long bytes = lengths.stream().mapToLong(Long::longValue).sum();
        Allocator.Usage usage = allocator.usage();
        long free = usage.capacityBytes() - usage.usedBytes() + unheldBytes(need.without());
        long enough = allocator.capacityFor(lengths);
        if (bytes <= free && enough <= usage.capacityBytes()) {
            return new Room(true, null);
        }
        String figure = enough > Sizes.GIB
                ? Sizes.roundUp(enough, Sizes.GIB) / Sizes.GIB + "GB"
                : Sizes.roundUp(enough, Sizes.MIB) / Sizes.MIB + "MB";
        return new Room(
                bytes <= free,
                String.format(
                        Locale.ROOT,
                        "Model %s does not fit on node %s: it takes %s, and %s of the capacity of %s is free%s. Start"
                                + " that broker with --boltmem.capacity=%s%s.",
                        need.name(),
                        self.name(),
                        Sizes.format(bytes),
                        Sizes.format(free),
                        Sizes.format(usage.capacityBytes()),
                        bytes <= free ? ", but in pieces that are too small" : "",
                        figure,
                        bytes <= usage.capacityBytes() && free < usage.capacityBytes()
                                ? ", or unload something that is not in use"
                                : ""));
    }

    private long unheldBytes(List<String> names) {
        return list().stream()
                .filter(model -> names.contains(model.name()))
                .flatMap(model -> model.regions().stream())
                .map(member -> regions.find(member.id()))
                .mapToLong(
                        region -> region == null || region.isHeld() ? 0 : Sizes.roundUp(region.size(), Slab.PAGE_BYTES))
                .sum();
    }
}
