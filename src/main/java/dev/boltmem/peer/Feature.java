package dev.boltmem.peer;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** What a release can do beyond version 1 of the peer protocol. A peer is asked only for what its hello lists. */
public enum Feature {
    CACHE,
    LISTING,
    MEMBERSHIP,
    OVERVIEW,
    SYNC;

    static final List<String> ALL = Stream.of(values()).map(Feature::text).toList();

    String text() {
        return name().toLowerCase(Locale.ROOT);
    }
}
