package dev.boltmem.client;

import java.util.List;

/** The fields of a push to all. It is immutable: each method returns a copy. */
public final class BroadcastOptions {
    final JsonObject fields;

    private BroadcastOptions(JsonObject fields) {
        this.fields = fields;
    }

    /** To every other node. */
    public static BroadcastOptions defaults() {
        return new BroadcastOptions(JsonObject.EMPTY);
    }

    /** To these nodes alone. */
    public BroadcastOptions nodes(String... nodes) {
        return new BroadcastOptions(fields.with("nodes", List.of(nodes)));
    }

    /** Unloads another model of that name first. Without this, a node that has one gets nothing. */
    public BroadcastOptions replace(boolean replace) {
        return new BroadcastOptions(fields.with("replace", replace ? true : null));
    }

    /** One of {@code auto}, {@code rdma} and {@code tcp}. */
    public BroadcastOptions transport(String transport) {
        return new BroadcastOptions(fields.with("transport", transport));
    }

    /** Limits the time without progress. */
    public BroadcastOptions timeoutMs(long timeoutMs) {
        return new BroadcastOptions(fields.with("timeoutMs", timeoutMs));
    }
}
