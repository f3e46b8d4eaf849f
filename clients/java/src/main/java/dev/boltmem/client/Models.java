package dev.boltmem.client;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Makes a model's regions, all or none, and deletes them. */
record Models(Broker broker) {
    private static final int MAX_NAME_LENGTH = 200;

    Weights load(Path path, String name, Progress progress) {
        if (!broker.isLocal()) {
            throw new NotLocalException("Loading writes to shared memory, but the broker at " + broker.url()
                    + " is reached over HTTP only. Load on its machine, or on a peer and then push to all.");
        }
        checkName(name);
        List<Shard> shards = Checkpoint.readHeaders(path);
        List<Part> parts = IntStream.range(0, shards.size())
                .mapToObj(number -> Part.plan(name, number, shards.get(number)))
                .toList();
        String longest = parts.get(parts.size() - 1).name();
        if (longest.length() > MAX_NAME_LENGTH) {
            throw ApiException.invalid(
                    "The name is too long: " + longest + " has over " + MAX_NAME_LENGTH + " characters.");
        }
        checkFree(name);
        return make(name, shards, parts, progress);
    }

    private Weights make(String name, List<Shard> shards, List<Part> parts, Progress progress) {
        List<Region> made = new ArrayList<>();
        try {
            // All the memory first, so that a model too large fails before a long read.
            for (Part part : parts) {
                made.add(broker.create(RegionSpec.ofSize(part.size())
                        .name(part.name())
                        .label(Part.LABEL, name)
                        .zeroed(false)));
            }
            fillAndSeal(made, shards, parts, progress);
            byte[] document = Manifest.encode(parts);
            Region manifest = broker.create(RegionSpec.ofSize(document.length).name(name));
            made.add(manifest);
            manifest.write(0, document);
            manifest.seal();
            manifest.keep(made.subList(0, parts.size()).toArray(Region[]::new));
            manifest.close();
            return new Weights(name, parts, made.subList(0, parts.size()));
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

    void unload(String name) {
        checkName(name);
        List<Region> regions = new ArrayList<>();
        find(name).ifPresent(manifest -> {
            try (manifest) {
                Manifest.checkIsManifest(manifest);
            }
            regions.add(manifest);
        });
        broker.regions(Map.of(Part.LABEL, name)).forEach(regions::add);
        if (regions.isEmpty()) {
            throw ApiException.of(
                    "region_not_found", 404, "There is no model " + name + " to unload, nor any part of one.");
        }
        for (Region region : regions) {
            try {
                region.delete();
            } catch (ApiException.RegionNotFound gone) {
                // Another caller was quicker.
            }
        }
    }

    private static void checkName(String name) {
        if (Region.isId(name) || !name.matches("[A-Za-z0-9._:-]+")) {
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
