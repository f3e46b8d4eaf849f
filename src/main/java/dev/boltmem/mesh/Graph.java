package dev.boltmem.mesh;

import dev.boltmem.peer.Transport;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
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

    private final Map<String, Advert> adverts;

    Graph(Map<String, Advert> adverts) {
        this.adverts = Map.copyOf(adverts);
    }

    List<Edge> edgesOf(String node) {
        Advert advert = adverts.get(node);
        return advert == null ? List.of() : advert.edges();
    }

    boolean isUp(String from, Edge edge) {
        return edge.up()
                && edgesOf(edge.to()).stream()
                        .anyMatch(back -> back.up()
                                && back.to().equals(from)
                                && back.transport() == edge.transport()
                                && Objects.equals(back.device(), edge.toDevice()));
    }

    /** In order of name, so that every choice is repeatable. */
    public List<String> neighbours(String node, Transport transport) {
        return edgesOf(node).stream()
                .filter(edge -> edge.transport() == transport && isUp(node, edge))
                .map(Edge::to)
                .distinct()
                .sorted()
                .toList();
    }

    /** Every node that has a way to this one, itself included. Neighbours always have TCP. */
    public Set<String> reachableFrom(String node) {
        return new TreeSet<>(previousHops(node, Transport.TCP, null).keySet());
    }

    /** The nodes between two others on the shortest way that has any, in order from {@code from}; empty if none has. */
    public List<String> relays(String from, String to, Transport transport) {
        Map<String, String> previous = previousHops(from, transport, to);
        Deque<String> between = new ArrayDeque<>();
        for (String at = previous.get(to); at != null && !at.equals(from); at = previous.get(at)) {
            between.addFirst(at);
        }
        return List.copyOf(between);
    }

    private Map<String, String> previousHops(String start, Transport transport, @Nullable String notDirectlyTo) {
        Map<String, String> previous = new HashMap<>(Map.of(start, start));
        for (Queue<String> frontier = new ArrayDeque<>(List.of(start)); !frontier.isEmpty(); ) {
            String at = frontier.remove();
            for (String next : neighbours(at, transport)) {
                if (!(at.equals(start) && next.equals(notDirectlyTo)) && previous.putIfAbsent(next, at) == null) {
                    frontier.add(next);
                }
            }
        }
        return previous;
    }
}
