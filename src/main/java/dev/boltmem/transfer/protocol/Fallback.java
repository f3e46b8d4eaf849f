package dev.boltmem.transfer.protocol;

import java.util.List;

/** Why {@code auto} used TCP. The kind is a metric's label. */
public record Fallback(String kind, String reason) {
    public static final String NO_LINK = "no_link";
    public static final String LINK_DOWN = "link_down";
    public static final String LINK_FAILED = "link_failed";
    public static final List<String> KINDS = List.of(NO_LINK, LINK_DOWN, LINK_FAILED);
}
