package dev.boltmem.client;

import dev.boltmem.client.internal.http.Target;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which regions {@link Broker#regions(ListOptions)} gives. It is immutable: each method returns a copy. */
public final class ListOptions {
    private final List<String> labels;
    private final @Nullable String search;
    private final boolean newestFirst;
    private final @Nullable String node;

    private ListOptions(List<String> labels, @Nullable String search, boolean newestFirst, @Nullable String node) {
        this.labels = labels;
        this.search = search;
        this.newestFirst = newestFirst;
        this.node = node;
    }

    /** All of this node's, oldest first. */
    public static ListOptions defaults() {
        return new ListOptions(List.of(), null, false, null);
    }

    /** Only those that have this label, besides any given before. */
    public ListOptions label(String key, String value) {
        List<String> all =
                Stream.concat(labels.stream(), Stream.of(key + "=" + value)).toList();
        return new ListOptions(all, search, newestFirst, node);
    }

    /** Only those whose name has this text, in any case, or whose id it is. Null means all. */
    public ListOptions search(@Nullable String search) {
        return new ListOptions(labels, search, newestFirst, node);
    }

    public ListOptions newestFirst(boolean newestFirst) {
        return new ListOptions(labels, search, newestFirst, node);
    }

    /** A peer's regions. Null means this node's. */
    public ListOptions node(@Nullable String node) {
        return new ListOptions(labels, search, newestFirst, node);
    }

    /** Defaults are left out, as a broker of the first release refuses the parameters that it does not know. */
    Target firstPage() {
        Target target = Target.of("/regions");
        for (String label : labels) {
            target = target.with("label", label);
        }
        return target.with("search", search)
                .with("order", newestFirst ? "newest" : null)
                .with("node", node);
    }
}
