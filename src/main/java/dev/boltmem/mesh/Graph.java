package dev.boltmem.mesh;

import dev.boltmem.link.Transport;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The cluster as one node last heard of it. A link counts as up only if both of its ends say so. */
public final class Graph {
    /** One node's links to its neighbours. A higher sequence replaces a lower one. */
    record Advert(String node, long sequence, List<Edge> edges) {}

    record Edge(
            String to,
            Transport transport,
            boolean up,
            @Nullable String device,
            @Nullable String toDevice) {}

    private record End(
            String to, Transport transport, @Nullable String device) {}

    private record Side(String node, Transport transport) {}

    private final Map<String, Advert> adverts;
    // Worked out when first needed, so that a search takes one step for each link.
    private final Map<String, Set<End>> endsUp = new ConcurrentHashMap<>();
    private final Map<Side, List<String>> neighbours = new ConcurrentHashMap<>();
    private final Map<String, Set<String>> reachable = new ConcurrentHashMap<>();

    Graph(Map<String, Advert> adverts) {
        this.adverts = Map.copyOf(adverts);
    }

    List<Edge> edgesOf(String node) {
        Advert advert = adverts.get(node);
        return advert == null ? List.of() : advert.edges();
    }

    boolean isUp(String from, Edge edge) {
        Set<End> back = endsUp.computeIfAbsent(
                edge.to(),
                node -> edgesOf(node).stream()
                        .filter(Edge::up)
                        .map(up -> new End(up.to(), up.transport(), up.device()))
                        .collect(Collectors.toSet()));
        return edge.up() && back.contains(new End(from, edge.transport(), edge.toDevice()));
    }

    /** In order of name, so that every choice is repeatable. */
    public List<String> neighbours(String node, Transport transport) {
        return neighbours.computeIfAbsent(
                new Side(node, transport),
                side -> edgesOf(node).stream()
                        .filter(edge -> edge.transport() == transport && isUp(node, edge))
                        .map(Edge::to)
                        .distinct()
                        .sorted()
                        .toList());
    }

    /** Every node that has a way to this one, itself included. Neighbours always have TCP. */
    public Set<String> reachableFrom(String node) {
        return reachable.computeIfAbsent(
                node,
                start -> Collections.unmodifiableSet(new TreeSet<>(
                        previousHops(start, Transport.TCP, null, Set.of()).keySet())));
    }

    /** The nodes between two others on the shortest way that has any, in order from {@code from}; empty if none has. */
    public List<String> relays(String from, String to, Transport transport, Set<String> avoided) {
        Map<String, String> previous = previousHops(from, transport, to, avoided);
        Deque<String> between = new ArrayDeque<>();
        for (String at = previous.get(to); at != null && !at.equals(from); at = previous.get(at)) {
            between.addFirst(at);
        }
        return List.copyOf(between);
    }

    /** With a goal, it stops there, and does not go there directly. */
    private Map<String, String> previousHops(
            String start, Transport transport, @Nullable String goal, Set<String> avoided) {
        Map<String, String> previous = new HashMap<>(Map.of(start, start));
        Queue<String> frontier = new ArrayDeque<>(List.of(start));
        while (!frontier.isEmpty() && !previous.containsKey(goal)) {
            String at = frontier.remove();
            for (String next : neighbours(at, transport)) {
                boolean barred = avoided.contains(next) || (at.equals(start) && next.equals(goal));
                if (!barred && previous.putIfAbsent(next, at) == null) {
                    frontier.add(next);
                }
            }
        }
        return previous;
    }
}
