package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.model.Manifest;
import dev.boltmem.client.internal.model.Part;
import dev.boltmem.client.internal.model.Tar;
import dev.boltmem.client.internal.model.TensorEntry;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/** The tensors of a loaded model. It holds the model's parts until it is closed. */
public final class Weights implements AutoCloseable {
    private static final int ATTEMPTS = 5;
    private static final Duration HASHING = Duration.ofMinutes(10);

    final List<Part> layout;
    private final String name;
    /** The parts, and then the small files' region if there is one. */
    private final List<Region> regions;

    private final Map<String, String> metadata = new LinkedHashMap<>();
    private final Map<String, Tensor> tensors = new LinkedHashMap<>();

    Weights(String name, List<Part> parts, List<Region> regions) {
        this.name = name;
        this.layout = parts;
        this.regions = List.copyOf(regions);
        for (int i = 0; i < parts.size(); i++) {
            metadata.putAll(parts.get(i).metadata());
            for (TensorEntry entry : parts.get(i).tensors()) {
                tensors.put(entry.name(), new Tensor(regions.get(i), entry));
            }
        }
    }

    /** Starts again if the model goes while its parts are being opened, as they could then be another model's. */
    static Weights open(Broker broker, String ref, Deadline deadline) {
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            List<Region> opened = new ArrayList<>();
            try (Region manifest = broker.open(
                    ref, Wait.upTo(Duration.ofMillis(deadline.leftMs())).forSeal())) {
                try {
                    Weights weights = openParts(broker, manifest, opened);
                    if (isLive(broker, manifest)) {
                        opened.clear();
                        return weights;
                    }
                } catch (InvalidWeightsException | ApiException.RegionGone | ApiException.RegionNotFound failure) {
                    if (isLive(broker, manifest)) {
                        throw failure;
                    }
                }
            } finally {
                opened.forEach(Region::close);
            }
        }
        throw ApiException.of(
                "region_gone", 410, "Model " + ref + " was replaced " + ATTEMPTS + " times while it was being opened.");
    }

    private static Weights openParts(Broker broker, Region manifest, List<Region> opened) {
        String model = manifest.ref();
        List<Part> parts = Manifest.read(model, manifest.size(), length -> manifest.read(0, length));
        for (Part part : parts) {
            Region region = openPart(broker, model, part.name(), opened);
            if (region.size() != part.size()) {
                throw damaged(
                        model, part.name(), "has " + region.size() + " bytes, but the manifest says " + part.size());
            }
        }
        if (manifest.labels().containsKey(Manifest.FILES_LABEL)) {
            openPart(broker, model, model + ":files", opened);
        }
        return new Weights(model, parts, opened);
    }

    private static boolean isLive(Broker broker, Region region) {
        try {
            broker.get(region.id());
            return true;
        } catch (ApiException.RegionNotFound gone) {
            return false;
        }
    }

    public String name() {
        return name;
    }

    /** The files' {@code __metadata__}. Where they disagree, the last file's. */
    public Map<String, String> metadata() {
        return Collections.unmodifiableMap(metadata);
    }

    /** By name, in the order in which they lie in the parts. */
    public Map<String, Tensor> tensors() {
        return Collections.unmodifiableMap(tensors);
    }

    /** Throws {@link NoSuchElementException} if the model has no such tensor. */
    public Tensor get(String tensorName) {
        Tensor tensor = tensors.get(tensorName);
        if (tensor == null) {
            throw new NoSuchElementException("Model " + name + " has no tensor '" + tensorName + "'.");
        }
        return tensor;
    }

    /** One region for each file. */
    public List<Region> parts() {
        return regions.subList(0, layout.size());
    }

    /** The configuration, the tokenizer and the other small files, by name. */
    public Map<String, byte[]> files() {
        if (regions.size() == layout.size()) {
            return Map.of();
        }
        Region packed = regions.get(layout.size());
        return Tar.unpack(packed.read(0, (int) Math.min(packed.size(), Integer.MAX_VALUE)), packed.ref());
    }

    /** {@code sha256:HEX}, which follows the content and not the name. The first to ask waits while the broker hashes. */
    public String fingerprint() {
        List<String> checksums =
                regions.parallelStream().map(region -> region.checksum(HASHING)).toList();
        List<Part> parts = new ArrayList<>();
        for (Part part : layout) {
            parts.add(new Part(checksums.get(parts.size()), part.size(), part.metadata(), part.tensors()));
        }
        String ofFiles = String.join("", checksums.subList(parts.size(), checksums.size()));
        return "sha256:" + Manifest.sha256(Manifest.encode(parts), ofFiles.getBytes(StandardCharsets.UTF_8));
    }

    /** Drops the holds: at once, or when the last window has been collected. The model stays loaded. */
    @Override
    public void close() {
        regions.forEach(Region::close);
    }

    @Override
    public String toString() {
        return "Weights " + name + ", " + tensors.size() + " tensors in " + layout.size() + " parts";
    }

    private static Region openPart(Broker broker, String model, String name, List<Region> opened) {
        Region region;
        try {
            region = broker.open(name);
        } catch (ApiException.RegionNotFound missing) {
            throw damaged(model, name, "is missing");
        }
        opened.add(region);
        if (!model.equals(region.labels().get(Part.LABEL))) {
            throw damaged(model, name, "lacks the label " + Part.LABEL + "=" + model);
        }
        if (!region.isSealed()) {
            throw damaged(model, name, "is not sealed");
        }
        return region;
    }

    private static InvalidWeightsException damaged(String model, String part, String how) {
        return new InvalidWeightsException(
                "Part " + part + " of " + model + " " + how + ". Unload the model, and load or push it again.");
    }
}
