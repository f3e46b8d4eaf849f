package dev.boltmem.broadcast;

import dev.boltmem.link.Transport;
import dev.boltmem.mesh.Graph;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Chooses whom each node of a broadcast gets its bytes from. */
final class SpanningTree {
    private SpanningTree() {}

    /**
     * Returns each member's parent, parents first. The tree is as near to a chain as the links allow, since a chain
     * puts each byte on each link once and so takes as long as one hop. RDMA links come before TCP ones.
     */
    static Map<String, String> parents(Graph graph, String root, Set<String> members) {
        Map<String, String> parents = new LinkedHashMap<>();
        Deque<String> newestFirst = new ArrayDeque<>(List.of(root));
        NavigableSet<String> left = new TreeSet<>(members);
        while (!left.isEmpty()) {
            Map.Entry<String, String> childAndParent = Stream.of(Transport.RDMA, Transport.TCP)
                    .flatMap(transport -> newestFirst.stream()
                            .flatMap(parent -> graph.neighbours(parent, transport).stream()
                                    .filter(left::contains)
                                    .map(child -> Map.entry(child, parent))))
                    .findFirst()
                    // No member is a neighbour, so the next is reached through nodes that are not members.
                    .orElseGet(() -> Map.entry(left.first(), newestFirst.getFirst()));
            parents.put(childAndParent.getKey(), childAndParent.getValue());
            left.remove(childAndParent.getKey());
            newestFirst.addFirst(childAndParent.getKey());
        }
        return parents;
    }
}
