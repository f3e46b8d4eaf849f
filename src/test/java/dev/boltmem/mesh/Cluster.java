package dev.boltmem.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.Fabric;
import dev.boltmem.testing.SimulatedMac;
import dev.boltmem.testing.TestBroker;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Brokers named n0, n1, ... with simulated cables, TCP sessions, or both, between chosen pairs. */
final class Cluster implements AutoCloseable {
    @FunctionalInterface
    interface Shape {
        /** {@code low} is less than {@code high}. */
        boolean joins(int low, int high);
    }

    static final Shape NONE = (low, high) -> false;
    static final Shape MESH = (low, high) -> true;
    static final Shape RING_OF_FIVE = (low, high) -> high - low == 1 || high - low == 4;

    final Fabric fabric = new Fabric();
    private final List<SimulatedMac> macs = new ArrayList<>();
    private final List<TestBroker> nodes = new ArrayList<>();

    /** The node {@code mortal} runs in a process of its own, so that it can be killed; -1 for none. */
    Cluster(int size, Shape sessions, Shape cables, int mortal) throws IOException {
        try {
            for (int node = 0; node < size; node++) {
                start(node, size, sessions, cables, node == mortal);
            }
            awaitLinks(size, sessions, cables);
        } catch (RuntimeException | AssertionError failed) {
            close();
            throw failed;
        }
    }

    private void start(int node, int size, Shape sessions, Shape cables, boolean mortal) throws IOException {
        String[] ports = IntStream.range(0, size)
                .filter(other -> other != node && cables.joins(Math.min(node, other), Math.max(node, other)))
                .mapToObj(other -> {
                    String cable = "" + Math.min(node, other) + Math.max(node, other);
                    return "port rdma_en" + other + " cable=c" + cable + " ip=10.77.1" + cable + "." + (node + 1);
                })
                .toArray(String[]::new);
        List<String> settings = new ArrayList<>(List.of(TestBroker.peersSetting(IntStream.range(0, node)
                .filter(earlier -> sessions.joins(earlier, node))
                .mapToObj(nodes::get)
                .toArray(TestBroker[]::new))));
        macs.add(fabric.mac("n" + node, ports));
        if (ports.length > 0) {
            settings.add(macs.get(node).librarySetting());
        }
        String[] all = settings.toArray(String[]::new);
        nodes.add(mortal ? TestBroker.startProcess("n" + node, all) : TestBroker.start("n" + node, all));
    }

    private void awaitLinks(int size, Shape sessions, Shape cables) {
        int links = 0;
        for (int high = 0; high < size; high++) {
            for (int low = 0; low < high; low++) {
                links += (sessions.joins(low, high) ? 1 : 0) + (cables.joins(low, high) ? 1 : 0);
            }
        }
        for (TestBroker node : nodes) {
            awaitLinksUp(node, links);
        }
    }

    static void awaitLinksUp(TestBroker seenFrom, int count) {
        Eventually.holds(() -> assertThat(seenFrom.json("/topology").get("links"))
                .filteredOn(link -> link.get("state").asString().equals("up"))
                .hasSize(count));
    }

    TestBroker node(int index) {
        return nodes.get(index);
    }

    SimulatedMac mac(int index) {
        return macs.get(index);
    }

    Stream<TestBroker> nodes(int... indexes) {
        return IntStream.of(indexes).mapToObj(nodes::get);
    }

    @Override
    public void close() {
        nodes.forEach(TestBroker::close);
        fabric.close();
    }
}
