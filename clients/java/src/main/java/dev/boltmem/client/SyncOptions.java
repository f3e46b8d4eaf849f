package dev.boltmem.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** How {@link Broker#sync} is to send a folder. It is immutable: each method returns a copy. */
public final class SyncOptions {
    final @Nullable String name;
    final List<String> nodes;
    final boolean replace;
    final Progress progress;

    private SyncOptions(@Nullable String name, List<String> nodes, boolean replace, Progress progress) {
        this.name = name;
        this.nodes = nodes;
        this.replace = replace;
        this.progress = progress;
    }

    /** To every node that takes folders, this one included. */
    public static SyncOptions defaults() {
        return new SyncOptions(null, List.of(), false, (bytesDone, bytes) -> {});
    }

    /** Its path under each node's {@code models-dir}. The default is the folder's own name, or its hub repository's. */
    public SyncOptions name(String name) {
        return new SyncOptions(name, nodes, replace, progress);
    }

    /** To these nodes alone. */
    public SyncOptions nodes(String... nodes) {
        return new SyncOptions(name, List.of(nodes), replace, progress);
    }

    /** Deletes what is at that name even if no sync wrote it. */
    public SyncOptions replace(boolean replace) {
        return new SyncOptions(name, nodes, replace, progress);
    }

    /** It counts the bytes that are compared, and then those that are sent. */
    public SyncOptions progress(Progress progress) {
        return new SyncOptions(name, nodes, replace, progress);
    }
}
