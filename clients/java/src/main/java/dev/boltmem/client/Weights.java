package dev.boltmem.client;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;

/** The tensors of a loaded model. It holds the model's parts until it is closed. */
public final class Weights implements AutoCloseable {
    private final String name;
    private final List<Region> regions;
    private final Map<String, String> metadata = new LinkedHashMap<>();
    private final Map<String, Tensor> tensors = new LinkedHashMap<>();

    Weights(String name, List<Part> parts, List<Region> regions) {
        this.name = name;
        this.regions = List.copyOf(regions);
        for (int i = 0; i < parts.size(); i++) {
            metadata.putAll(parts.get(i).metadata());
            for (TensorEntry entry : parts.get(i).tensors()) {
                tensors.put(entry.name(), new Tensor(regions.get(i), entry));
            }
        }
    }

    static Weights open(Broker broker, String ref, Duration timeout) {
        List<Region> regions = new ArrayList<>();
        try (Region manifest = broker.open(ref, Wait.upTo(timeout).forSeal())) {
            List<Part> parts = Manifest.read(manifest);
            for (Part part : parts) {
                Region region = openPart(broker, manifest.ref(), part);
                regions.add(region);
                checkFits(region, manifest.ref(), part);
            }
            return new Weights(manifest.ref(), parts, regions);
        } catch (RuntimeException failure) {
            regions.forEach(Region::close);
            throw failure;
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
        return regions;
    }

    /** Drops the holds: at once, or when the last window has been collected. The model stays loaded. */
    @Override
    public void close() {
        regions.forEach(Region::close);
    }

    @Override
    public String toString() {
        return "Weights " + name + ", " + tensors.size() + " tensors in " + regions.size() + " parts";
    }

    private static Region openPart(Broker broker, String model, Part part) {
        try {
            return broker.open(part.name());
        } catch (ApiException.RegionNotFound missing) {
            throw damaged(model, part, "is missing");
        }
    }

    private static void checkFits(Region region, String model, Part part) {
        if (!model.equals(region.labels().get(Part.LABEL))) {
            throw damaged(model, part, "lacks the label " + Part.LABEL + "=" + model);
        }
        if (region.size() != part.size()) {
            throw damaged(model, part, "has " + region.size() + " bytes, but the manifest says " + part.size());
        }
        if (!region.isSealed()) {
            throw damaged(model, part, "is not sealed");
        }
    }

    private static InvalidWeightsException damaged(String model, Part part, String how) {
        return new InvalidWeightsException(
                "Part " + part.name() + " of " + model + " " + how + ". Unload the model, and load or push it again.");
    }
}
