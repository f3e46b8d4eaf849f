package dev.boltmem.region;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.platform.RawMemory;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The little that regions must know of models: which region lists a part, and so must not outlive it. */
public final class Manifests {
    /** A region with this label belongs with the region that the label names. */
    public static final String PART_OF = "boltmem.part-of";

    private static final ByteBuffer OPENING = ByteBuffer.wrap("{\"format\":\"boltmem.weights\",".getBytes(UTF_8));

    private Manifests() {}

    public static @Nullable String wholeOf(Region region) {
        return region.description().labels().get(PART_OF);
    }

    /** Users group other regions by the label too, so the bytes decide. The region must be live or held. */
    static boolean isManifest(Region region) {
        int length = OPENING.remaining();
        return region.size() >= length
                && RawMemory.view(region.range().address(), length).equals(OPENING);
    }
}
