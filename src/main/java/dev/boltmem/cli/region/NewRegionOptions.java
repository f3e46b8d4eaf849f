package dev.boltmem.cli.region;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.client.RegionSpec;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that describe a region to be made. */
final class NewRegionOptions {
    @Option(names = "--size", order = 1, paramLabel = "SIZE", description = "Bytes, or text such as 64MiB.")
    @Nullable
    String size;

    @Option(names = "--dtype", order = 2, paramLabel = "DTYPE", description = "One of numpy's names, or bfloat16.")
    @Nullable
    String dtype;

    @Option(
            names = "--shape",
            order = 3,
            paramLabel = "N",
            split = ",",
            description = "With --dtype, it gives the size.")
    long @Nullable [] shape;

    @Option(
            names = {"-l", "--label"},
            order = 4,
            paramLabel = "KEY=VALUE",
            description = "May be repeated.")
    Map<String, String> labels = new LinkedHashMap<>();

    @Option(names = "--ttl", order = 5, paramLabel = "SECONDS", description = "Expire after this long.")
    @Nullable
    Long ttlSeconds;

    @Option(
            names = "--require",
            order = 6,
            paramLabel = "KIND",
            split = ",",
            description = "Fail without these registrations: verbs, metal, iosurface.")
    String @Nullable [] require;

    @Option(names = "--remote-access", order = 7, description = "Give the region an rkey of its own.")
    boolean remoteAccess;

    boolean anyGiven() {
        return size != null
                || dtype != null
                || shape != null
                || !labels.isEmpty()
                || ttlSeconds != null
                || require != null
                || remoteAccess;
    }

    RegionSpec spec(@Nullable Long defaultSize) {
        RegionSpec spec = sized(defaultSize).remoteAccess(remoteAccess);
        spec = dtype == null ? spec : spec.dtype(dtype);
        spec = shape == null ? spec : spec.shape(shape);
        spec = ttlSeconds == null ? spec : spec.ttlSeconds(ttlSeconds);
        spec = require == null ? spec : spec.require(require);
        for (Map.Entry<String, String> label : labels.entrySet()) {
            spec = spec.label(label.getKey(), label.getValue());
        }
        return spec;
    }

    private RegionSpec sized(@Nullable Long defaultSize) {
        if (size != null) {
            return RegionSpec.ofSize(size);
        }
        if (defaultSize != null) {
            return RegionSpec.ofSize(defaultSize);
        }
        if (dtype == null || shape == null) {
            throw CommandFailure.usage("Give --size, as in --size 64MiB, or --dtype and --shape.");
        }
        return RegionSpec.ofShape(dtype, shape);
    }
}
