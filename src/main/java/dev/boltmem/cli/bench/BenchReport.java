package dev.boltmem.cli.bench;

import dev.boltmem.cli.cluster.TopologyCommand;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.JsonObject;
import dev.boltmem.common.Sizes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Collects a benchmark's times, and shows them as tables or as JSON. */
final class BenchReport {
    record Case(String transport, Workload workload, String from, String to) {}

    /** There is more than one route if the links changed during the run. */
    private record Measured(List<Double> timesMs, Set<List<String>> routes) {}

    private final String node;
    private final String peer;
    private final long bytes;
    private final int rounds;
    private final Map<Case, Measured> measured = new LinkedHashMap<>();
    private final Map<String, String> skipped = new LinkedHashMap<>();

    BenchReport(String node, String peer, long bytes, int rounds) {
        this.node = node;
        this.peer = peer;
        this.bytes = bytes;
        this.rounds = rounds;
    }

    void skip(String transport, String reason) {
        skipped.put(transport, reason);
    }

    void add(Case what, List<Double> timesMs, List<List<String>> routes) {
        Measured all = measured.computeIfAbsent(what, first -> new Measured(new ArrayList<>(), new LinkedHashSet<>()));
        all.timesMs().addAll(timesMs);
        all.routes().addAll(routes);
    }

    /** By nearest rank, so it is a time that was really measured. */
    static double percentile(List<Double> values, int percent) {
        int rank = Math.max(1, (values.size() * percent + 99) / 100);
        return values.stream().sorted().toList().get(rank - 1);
    }

    JsonObject toJson(JsonObject topology) {
        JsonObject reasons = JsonObject.EMPTY;
        for (Map.Entry<String, String> transport : skipped.entrySet()) {
            reasons = reasons.with(transport.getKey(), transport.getValue());
        }
        return JsonObject.EMPTY
                .with("node", node)
                .with("peer", peer)
                .with("rounds", rounds)
                .with("links", linksOnRoutes(topology))
                .with("skipped", reasons)
                .with(
                        "results",
                        inOrder().stream()
                                .map(entry -> toJson(entry.getKey(), entry.getValue()))
                                .toList());
    }

    private static JsonObject toJson(Case what, Measured all) {
        Workload workload = what.workload();
        JsonObject result = JsonObject.EMPTY
                .with("transport", what.transport())
                .with("workload", workload.kind().text())
                .with("from", what.from())
                .with("to", what.to())
                .with("routes", List.copyOf(all.routes()))
                .with("pieces", workload.pieces())
                .with("pieceBytes", workload.pieceBytes());
        if (workload.kind() == Workload.Kind.LATENCY) {
            return result.with("p50Ms", percentile(all.timesMs(), 50)).with("p99Ms", percentile(all.timesMs(), 99));
        }
        return result.with("bytesPerSecond", Math.round(rate(workload, all, 50)))
                .with("roundsMs", all.timesMs());
    }

    void print(JsonObject topology, Streams streams) {
        TopologyCommand.table(linksOnRoutes(topology)).print(streams);
        skipped.forEach((transport, reason) -> streams.say("Not measured over " + transport + ": " + reason));
        streams.say("");
        Table table = new Table().row("TRANSPORT", "WORKLOAD", "PIECES", "ROUTE", "RESULT");
        for (Map.Entry<Case, Measured> entry : inOrder()) {
            Workload workload = entry.getKey().workload();
            table.row(
                    entry.getKey().transport(),
                    workload.kind().text(),
                    workload.pieces() + " x " + Sizes.format(workload.pieceBytes()),
                    entry.getValue().routes().stream()
                            .map(route -> String.join(" -> ", route))
                            .collect(Collectors.joining(", ")),
                    summary(workload, entry.getValue()));
        }
        table.print(streams);
        streams.say("");
        streams.say("Rates are the median (slowest to fastest) of " + rounds + (rounds == 1 ? " round" : " rounds")
                + " of " + Sizes.format(bytes) + ". Every region arrived with the right SHA-256.");
    }

    private static String summary(Workload workload, Measured all) {
        return workload.kind() == Workload.Kind.LATENCY
                ? String.format(
                        Locale.ROOT,
                        "p50 %.3f ms, p99 %.3f ms",
                        percentile(all.timesMs(), 50),
                        percentile(all.timesMs(), 99))
                : String.format(
                        Locale.ROOT,
                        "%.3f GB/s (%.3f to %.3f)",
                        rate(workload, all, 50) / 1e9,
                        rate(workload, all, 100) / 1e9,
                        rate(workload, all, 0) / 1e9);
    }

    /** In bytes a second, at that percentile of the times. */
    private static double rate(Workload workload, Measured all, int percent) {
        return workload.bytes() * 1000.0 / percentile(all.timesMs(), percent);
    }

    private List<Map.Entry<Case, Measured>> inOrder() {
        return measured.entrySet().stream()
                .sorted(Comparator.comparing(entry -> entry.getKey().transport()))
                .toList();
    }

    /** Those that are down too, as they may be why a figure is low. */
    private List<JsonObject> linksOnRoutes(JsonObject topology) {
        Set<List<String>> hops = new LinkedHashSet<>(List.of(List.of(node, peer)));
        measured.values().stream().flatMap(all -> all.routes().stream()).forEach(route -> {
            for (int hop = 1; hop < route.size(); hop++) {
                hops.add(route.subList(hop - 1, hop + 1));
            }
        });
        return topology.objects("links").stream()
                .filter(link -> hops.contains(List.of(link.text("from"), link.text("to")))
                        || hops.contains(List.of(link.text("to"), link.text("from"))))
                .toList();
    }
}
