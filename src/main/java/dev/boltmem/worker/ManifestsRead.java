package dev.boltmem.worker;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.region.Manifests;
import dev.boltmem.region.Region;
import dev.boltmem.region.Regions;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/**
 * Keeps one worker from reading a mix of two models. A worker opens a manifest and then its parts by name, and the
 * model may be replaced in between. Clients of the first release do not check for that themselves.
 */
final class ManifestsRead {
    private record Reading(Region manifest, Set<String> partsOpened) {}

    private static final int MAX_READINGS = 64;

    private final Regions regions;
    private final Map<String, Reading> byModel = new LinkedHashMap<>();

    ManifestsRead(Regions regions) {
        this.regions = regions;
    }

    /** Refuses a part that is newer than the manifest which this worker is reading. */
    void opening(Region region) {
        Reading reading = byModel.get(Manifests.wholeOf(region));
        if (reading != null
                && reading.partsOpened().add(region.ref())
                && reading.manifest().status().gone() != null
                && region.isNewerThan(reading.manifest())) {
            forget(reading.manifest());
            throw Problem.of(
                    Code.REGION_GONE,
                    "Model %s was replaced while its parts were being opened. Open it again.",
                    reading.manifest().ref());
        }
        if (region.name() != null && region.status().sealed() && regions.find(region.name() + ":0") != null) {
            forget(region);
            byModel.put(region.ref(), new Reading(region, new HashSet<>()));
            if (byModel.size() > MAX_READINGS) {
                byModel.remove(byModel.keySet().iterator().next());
            }
        }
    }

    /** A worker that makes or deletes a manifest is no longer reading the earlier one. */
    void forget(Region region) {
        byModel.remove(region.ref());
    }
}
