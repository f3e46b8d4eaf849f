package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.http.Target;
import dev.boltmem.client.internal.json.Characters;
import dev.boltmem.client.internal.model.Checkpoint;
import dev.boltmem.client.internal.model.HubCache;
import dev.boltmem.client.internal.model.Manifest;
import dev.boltmem.client.internal.model.Part;
import dev.boltmem.client.internal.model.Shard;
import dev.boltmem.client.internal.model.Tar;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Makes a model's regions, all or none, and deletes them. */
record Models(Broker broker, ModelCatalog catalog) {
    private static final int MAX_NAME_LENGTH = 200;

    Weights loadSafetensors(Path path, String name, Progress progress) {
        checkLocal(broker);
        checkName(name);
        LoadOptions options = LoadOptions.defaults().progress(progress);
        List<Shard> shards = Checkpoint.readHeaders(HubCache.snapshotIfRepository(path), options.notices);
        return publish(name, shards, Map.of(), Map.of(), List.of(), options);
    }

    /** What is in the way is unloaded only once nothing else would stop the load. */
    Weights publish(
            String name,
            List<Shard> shards,
            Map<String, byte[]> files,
            Map<String, String> labels,
            List<JsonObject> inTheWay,
            LoadOptions options) {
        List<Part> parts = Part.plan(name, shards);
        Map<String, byte[]> documents = new LinkedHashMap<>();
        Map<String, String> ofManifest = new LinkedHashMap<>(labels);
        if (!files.isEmpty()) {
            documents.put(name + ":files", Tar.pack(files));
            ofManifest.put(Manifest.FILES_LABEL, "true");
        }
        checkNames(name, Stream.concat(parts.stream().map(Part::name), documents.keySet().stream()));
        documents.put(name, Manifest.encode(parts));
        if (!options.replace) {
            checkFree(name);
        }
        List<Long> sizes = Stream.concat(
                        parts.stream().map(Part::size),
                        documents.values().stream().map(bytes -> (long) bytes.length))
                .toList();
        String advice = catalog.checkRoom(name, sizes, inTheWay);
        if (options.replace) {
            makeWay(name, inTheWay);
            checkFree(name);
        }
        try {
            return make(name, shards, parts, documents, ofManifest, options.progress);
        } catch (ApiException.NoRoom full) {
            throw advice == null ? full : ApiException.of("no_room", 507, advice);
        }
    }

    /** By id, so that a second caller with the same aim does not delete what the first has loaded since. */
    private void makeWay(String name, List<JsonObject> inTheWay) {
        for (JsonObject entry : inTheWay) {
            entry.objects("regions").forEach(region -> deleteIfThere(() -> broker.delete(region.text("id"))));
        }
        Optional<Region> stub = find(name);
        if (stub.isPresent() && catalog.here(name).isEmpty()) {
            checkIsManifest(stub.get());
            stub.get().delete();
        }
    }

    private Weights make(
            String name,
            List<Shard> shards,
            List<Part> parts,
            Map<String, byte[]> documents,
            Map<String, String> ofManifest,
            Progress progress) {
        List<Region> made = new ArrayList<>();
        try {
            // All the parts first, so that a model too large fails before a long read.
            for (Part part : parts) {
                made.add(broker.create(RegionSpec.ofSize(part.size())
                        .name(part.name())
                        .label(Part.LABEL, name)
                        .zeroed(false)));
            }
            fillAndSeal(made, shards, parts, progress);
            documents.forEach((regionName, bytes) -> {
                RegionSpec spec = RegionSpec.ofSize(bytes.length).name(regionName);
                for (var label : (regionName.equals(name) ? ofManifest : Map.of(Part.LABEL, name)).entrySet()) {
                    spec = spec.label(label.getKey(), label.getValue());
                }
                Region region = broker.create(spec);
                made.add(region);
                region.write(0, bytes);
                region.seal();
            });
            List<Region> held = made.subList(0, made.size() - 1);
            made.get(held.size()).keep(held.toArray(Region[]::new)).close();
            return new Weights(name, parts, held);
        } catch (RuntimeException | Error failure) {
            for (int i = made.size() - 1; i >= 0; i--) {
                try {
                    made.get(i).delete();
                } catch (BoltmemException another) {
                    failure.addSuppressed(another);
                }
            }
            throw failure;
        }
    }

    private static void fillAndSeal(List<Region> regions, List<Shard> shards, List<Part> parts, Progress progress) {
        long total = shards.stream().mapToLong(Shard::dataBytes).sum();
        long filled = 0;
        for (int i = 0; i < parts.size(); i++) {
            long before = filled;
            PartFiller.fill(regions.get(i), shards.get(i), parts.get(i), done -> progress.report(before + done, total));
            regions.get(i).seal();
            filled += shards.get(i).dataBytes();
        }
    }

    void unload(String ref) {
        String name = catalog.nameOf(ref, Deadline.after(Duration.ZERO));
        checkName(name);
        List<Region> regions = new ArrayList<>();
        find(name).ifPresent(manifest -> {
            checkIsManifest(manifest);
            regions.add(manifest);
        });
        broker.regions(Map.of(Part.LABEL, name)).forEach(regions::add);
        broker.regions(Map.of("boltmem.prepared-from", name)).forEach(regions::add);
        if (regions.isEmpty()) {
            throw ApiException.of(
                    "region_not_found", 404, "There is no model " + name + " to unload, nor any part of one.");
        }
        regions.forEach(region -> deleteIfThere(region::delete));
    }

    /** Closes the region, which can still be deleted. */
    private static void checkIsManifest(Region region) {
        try (region) {
            Manifest.checkIsManifest(region.ref(), region.size(), length -> region.read(0, length));
        }
    }

    private static void deleteIfThere(Runnable delete) {
        try {
            delete.run();
        } catch (ApiException.RegionNotFound gone) {
            // It went with its part, or another caller was quicker.
        }
    }

    static void checkLocal(Broker broker) {
        if (!broker.isLocal()) {
            throw new NotLocalException("Loading writes to shared memory, but the broker at " + broker.url()
                    + " is reached over HTTP only. Load on its machine, or on a peer and then push to all.");
        }
    }

    /** Refuses what not even replacing the model of that name would mend. */
    private void checkNames(String name, Stream<String> partNames) {
        partNames.forEach(partName -> {
            if (Characters.count(partName) > MAX_NAME_LENGTH) {
                throw ApiException.invalid(
                        "The name is too long: " + partName + " has over " + MAX_NAME_LENGTH + " characters.");
            }
            if (find(partName)
                    .filter(other -> !name.equals(other.labels().get(Part.LABEL)))
                    .isPresent()) {
                throw taken("A part of " + name + " must be named " + partName + ", which another model or region is.");
            }
        });
        find(name).map(other -> other.labels().get(Part.LABEL)).ifPresent(whole -> {
            throw taken("The name " + name + " is that of a part of the model " + whole + ".");
        });
    }

    private static ApiException taken(String cause) {
        return ApiException.of("name_taken", 409, cause + " Choose another name.");
    }

    static void checkName(String name) {
        if (Target.isRegionId(name) || !name.matches("[A-Za-z0-9._:-]+")) {
            throw ApiException.invalid(
                    "A model's name has only letters, digits and ._:- and does not start with r_, so \"" + name
                            + "\" is not one.");
        }
    }

    private void checkFree(String name) {
        Optional<Region> namesake = find(name);
        if (namesake.isPresent()) {
            throw ApiException.of(
                    "name_taken",
                    409,
                    "The name " + name + " is taken by region " + namesake.get().id()
                            + ". If the model is already loaded, use it as it is, or unload it first.");
        }
        if (broker.regions(Map.of(Part.LABEL, name)).findAny().isPresent()) {
            throw ApiException.of(
                    "name_taken",
                    409,
                    "Parts of " + name + " are here without a manifest, so a load or a push is running or was cut "
                            + "short. Wait for it, or unload " + name + ".");
        }
    }

    private Optional<Region> find(String name) {
        try {
            return Optional.of(broker.get(name));
        } catch (ApiException.RegionNotFound | ApiException.RegionFailed missing) {
            // For a while, a failed push's removed region gives the latter.
            return Optional.empty();
        }
    }
}
