package dev.boltmem.client;

import dev.boltmem.client.internal.model.HubCache;
import dev.boltmem.client.internal.model.Manifest;
import dev.boltmem.client.internal.model.OnDisk;
import dev.boltmem.client.internal.model.Part;
import dev.boltmem.client.internal.model.Tar;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Loads a model with its small files, once, whoever else is doing the same. */
record ModelLoader(Broker broker, ModelCatalog catalog, LoadOptions options) {
    private static final int ATTEMPTS = 5;

    Weights load(String source) {
        Models.checkLocal(broker);
        if (options.name != null) {
            Models.checkName(options.name);
        }
        Path path = pathOf(source);
        if (Files.exists(path, LinkOption.NOFOLLOW_LINKS) || !HubCache.isId(source)) {
            return load(OnDisk.read(path, options.notices));
        }
        Path cache = HubCache.folder(System.getenv());
        List<JsonObject> loaded = catalog.here(source);
        boolean isLoaded = !options.replace
                && !loaded.isEmpty()
                && source.equals(loaded.get(0).members().get("source"))
                && (options.name == null || options.name.equals(loaded.get(0).text("name")));
        OnDisk disk;
        try {
            disk = OnDisk.read(
                    HubCache.find(cache, source)
                            .orElseThrow(() -> new InvalidWeightsException(
                                    "Cannot read " + source + ": No such file or directory, and no such model in the"
                                            + " hub's cache, " + cache + ".")),
                    options.notices);
        } catch (InvalidWeightsException notCached) {
            if (isLoaded) {
                return broker.tensors(source);
            }
            throw new InvalidWeightsException(
                    notCached.getMessage() + " To download it, run: hf download " + source, notCached);
        }
        return load(disk);
    }

    /** Whoever takes the name first loads the model. The others look again, and so wait for that one. */
    private Weights load(OnDisk disk) {
        for (int attempt = 1; ; attempt++) {
            List<String> names = options.name == null ? defaultNames(disk) : List.of(options.name);
            String name = names.get(0);
            List<JsonObject> entries = catalog.settled(name);
            Optional<Weights> same = sameAs(entries, disk);
            if (same.isEmpty() && names.size() > 1 && isAnotherModel(entries, disk)) {
                name = names.get(1);
                entries = catalog.settled(name);
                same = sameAs(entries, disk);
            }
            if (same.isPresent()) {
                return same.get();
            }
            List<JsonObject> inTheWay = entries.isEmpty() || isPreparedFrom(entries.get(0), disk) ? List.of() : entries;
            if (!inTheWay.isEmpty() && !options.replace) {
                throw taken(name, entries.get(0), disk);
            }
            try {
                return new Models(broker, catalog)
                        .publish(name, disk.shards(), disk.files(), labels(disk), inTheWay, options);
            } catch (ApiException.NameTaken | ApiException.NoRoom refused) {
                if (attempt == ATTEMPTS || entries.containsAll(catalog.here(name))) {
                    throw refused;
                }
            }
        }
    }

    /** A source keeps the name that it has, also once the model that had its first choice has gone. */
    private List<String> defaultNames(OnDisk disk) {
        List<String> names = disk.defaultNames();
        return catalog.here(null).stream()
                .filter(entry -> disk.source().equals(entry.members().get("source")))
                .map(ModelCatalog::originalName)
                .filter(names::contains)
                .findFirst()
                .map(List::of)
                .orElse(names);
    }

    private static boolean isAnotherModel(List<JsonObject> entries, OnDisk disk) {
        return !entries.isEmpty()
                && !entries.get(0).optionalText("source").orElse(disk.source()).equals(disk.source());
    }

    private static boolean hasSameSource(JsonObject entry, OnDisk disk) {
        return disk.source().equals(entry.members().get("source"))
                && disk.version().equals(entry.members().get("sourceVersion"));
    }

    private boolean isFromHere(JsonObject entry) {
        return catalog.client().node.equals(entry.members().get("sourceNode"));
    }

    /** A prepared copy has no bytes to compare, and each node's cache has its own times for the files of one commit. */
    private boolean isPreparedFrom(JsonObject entry, OnDisk disk) {
        boolean sameCommit = disk.commit() != null
                && disk.commit().equals(entry.members().get("commit"))
                && disk.source().equals(entry.members().get("source"))
                && !isFromHere(entry);
        return entry.has("preparedFrom") && (sameCommit || hasSameSource(entry, disk));
    }

    private Optional<Weights> sameAs(List<JsonObject> entries, OnDisk disk) {
        if (entries.isEmpty()
                || entries.get(0).has("preparedFrom")
                || !entries.get(0).text("state").equals("whole")) {
            return Optional.empty();
        }
        Weights loaded = broker.tensors(entries.get(0).text("name"));
        // Two machines can have other bytes under one path, size and time.
        if ((isFromHere(entries.get(0)) && hasSameSource(entries.get(0), disk)) || hasSameBytes(loaded, disk)) {
            return Optional.of(loaded);
        }
        loaded.close();
        return Optional.empty();
    }

    /** A copy of the folder has other times, but is the same model. */
    private static boolean hasSameBytes(Weights loaded, OnDisk disk) {
        List<Part> parts = Part.plan(loaded.name(), disk.shards());
        return Arrays.equals(Manifest.encode(parts), Manifest.encode(loaded.layout))
                && Arrays.equals(Tar.pack(loaded.files()), Tar.pack(disk.files()))
                && IntStream.range(0, parts.size())
                        .allMatch(i -> PartFiller.matches(
                                loaded.parts().get(i), disk.shards().get(i), parts.get(i)));
    }

    private Map<String, String> labels(OnDisk disk) {
        Map<String, String> labels = new LinkedHashMap<>();
        labels.put("boltmem.source", disk.source());
        labels.put("boltmem.source-node", catalog.client().node);
        labels.put("boltmem.source-version", disk.version());
        Optional.ofNullable(disk.commit()).ifPresent(commit -> labels.put("boltmem.commit", commit));
        return labels;
    }

    private static ApiException taken(String name, JsonObject theirs, OnDisk disk) {
        Optional<String> source = theirs.optionalText("source");
        String cause = !theirs.text("state").equals("whole")
                ? "Parts of " + name + " are here without a manifest"
                : source.equals(Optional.of(disk.source()))
                        ? disk.source() + " has changed since it was loaded as " + name
                        : "Other weights or files are loaded as " + name
                                + source.map(from -> ", from " + from).orElse("");
        return ApiException.of(
                "name_taken", 409, cause + ". Use --replace to load it in that one's place, or give another name.");
    }

    private static Path pathOf(String source) {
        try {
            return Path.of(source);
        } catch (InvalidPathException unspellable) {
            throw ApiException.invalid("This locale cannot spell " + source + " as a path. Use a UTF-8 locale.");
        }
    }
}
