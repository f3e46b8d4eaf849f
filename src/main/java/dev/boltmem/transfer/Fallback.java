package dev.boltmem.transfer;

import java.util.List;

/** Why {@code auto} used TCP. The kind is a metric's label. */
record Fallback(String kind, String reason) {
    static final String NO_LINK = "no_link";
    static final String LINK_DOWN = "link_down";
    static final String LINK_FAILED = "link_failed";
    static final List<String> KINDS = List.of(NO_LINK, LINK_DOWN, LINK_FAILED);
}
