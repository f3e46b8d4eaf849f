package dev.boltmem.cli.bench;

import dev.boltmem.client.Segment;
import dev.boltmem.common.Sizes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;

/** A way to move a region, in pieces of one size. Each byte moves once, so nothing is served from a warm cache. */
record Workload(Kind kind, long bytes, int pieces) {
    enum Kind {
        /** One transfer. */
        LARGE,
        /** A signalled transfer for each layer, all queued at once. */
        LAYERS,
        /** One transfer of small segments that change places, as the blocks of a paged cache do. */
        SEGMENTS,
        /** Small transfers, one at a time. */
        LATENCY;

        String text() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static final long SEGMENT_BYTES = 32 * Sizes.KIB;
    static final long SAMPLE_BYTES = 4 * Sizes.KIB;
    private static final int LAYER_COUNT = 32;

    static List<Workload> all(long bytes, int samples) {
        return List.of(
                new Workload(Kind.LARGE, bytes, 1),
                new Workload(Kind.LAYERS, bytes, LAYER_COUNT),
                new Workload(Kind.SEGMENTS, bytes, (int) (bytes / SEGMENT_BYTES)),
                new Workload(Kind.LATENCY, samples * SAMPLE_BYTES, samples));
    }

    long pieceBytes() {
        return bytes / pieces;
    }

    /** The segments of each transfer. The way back undoes the way there. */
    List<List<Segment>> transfers(boolean back) {
        List<Integer> places =
                new ArrayList<>(IntStream.range(0, pieces).boxed().toList());
        if (kind == Kind.SEGMENTS) {
            Collections.shuffle(places, new Random(pieces));
        }
        List<Segment> segments = new ArrayList<>();
        for (int piece = 0; piece < pieces; piece++) {
            long here = piece * pieceBytes();
            long there = places.get(piece) * pieceBytes();
            segments.add(back ? new Segment(there, here, pieceBytes()) : new Segment(here, there, pieceBytes()));
        }
        return kind == Kind.SEGMENTS
                ? List.of(segments)
                : segments.stream().map(List::of).toList();
    }
}
