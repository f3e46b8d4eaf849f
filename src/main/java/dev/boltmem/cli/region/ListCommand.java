package dev.boltmem.cli.region;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.ListOptions;
import dev.boltmem.client.Region;
import dev.boltmem.client.Wait;
import dev.boltmem.client.internal.concurrent.Background;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "List the regions of this node, of a peer, or of every node.")
public final class ListCommand extends BrokerCommand {
    enum Order {
        OLDEST,
        NEWEST
    }

    @Parameters(paramLabel = "REGION", description = "Ids or names. Default: all regions.")
    List<String> refs = new ArrayList<>();

    @Option(
            names = {"-l", "--label"},
            paramLabel = "KEY=VALUE",
            converter = Label.Parser.class,
            description = "Only regions with this label. May be repeated.")
    List<Label> labels = new ArrayList<>();

    @Option(
            names = {"-s", "--search"},
            paramLabel = "TEXT",
            description = "Only regions whose name has this text, in any case.")
    @Nullable
    String search;

    @Option(
            names = "--order",
            paramLabel = "ORDER",
            description = "Which come first: oldest or newest. Default: oldest.")
    @Nullable
    Order order;

    @Option(names = "--limit", paramLabel = "N", description = "Only the first N of each node.")
    @Nullable
    Long limit;

    @Option(names = "--node", paramLabel = "NODE", description = "List this peer's instead.")
    @Nullable
    String node;

    @Option(names = "--all-nodes", description = "List every node's, and this node's first.")
    boolean allNodes;

    private final Set<String> found = ConcurrentHashMap.newKeySet();
    private final List<JsonObject> unanswered = new ArrayList<>();

    public ListCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        checkOptions();
        List<JsonObject> infos = new ArrayList<>();
        RegionTable table = new RegionTable(allNodes);
        Consumer<Region> output = json ? region -> infos.add(region.info()) : table::add;
        if (allNodes) {
            listEverywhere(broker, output);
        } else {
            regions(broker, node).forEach(output);
        }
        if (json) {
            streams.out.println(
                    JsonObject.EMPTY.with("regions", infos).with("unanswered", allNodes ? unanswered : null));
        } else {
            table.print(streams);
        }
        streams.out.flush();
        if (allNodes) {
            reportGaps();
        }
    }

    private void checkOptions() {
        if (allNodes && node != null) {
            throw CommandFailure.usage("Give either --node or --all-nodes.");
        }
        if (!refs.isEmpty() && (search != null || order != null || limit != null)) {
            throw CommandFailure.usage(
                    "Named regions are listed as given, so they take no --search, --order or --limit.");
        }
        if (limit != null && limit < 1) {
            throw CommandFailure.usage("--limit must be at least 1, not " + limit + ".");
        }
    }

    private void listEverywhere(Broker broker, Consumer<Region> output) {
        Set<String> others = new TreeSet<>(broker.topology().strings("nodes"));
        // The topology leaves out a neighbour that is down.
        broker.peers().forEach(peer -> peer.optionalText("node").ifPresent(others::add));
        others.remove(broker.node().text("node"));
        // Each stream fetches its first page at once, so silent nodes are waited for together.
        Map<String, CompletableFuture<Stream<Region>>> answers = new LinkedHashMap<>();
        others.forEach(other -> answers.put(other, Background.supply(() -> regions(broker, other), Stream::close)));
        regions(broker, null).forEach(output);
        answers.forEach((other, answer) -> {
            try {
                awaited(answer).forEach(output);
            } catch (ApiException refusal) {
                unanswered.add(JsonObject.EMPTY.with("node", other).with("reason", refusal.detail()));
            }
        });
    }

    /** The connection's timeout is its deadline. */
    private static Stream<Region> awaited(CompletableFuture<Stream<Region>> answer) {
        try {
            return answer.join();
        } catch (CompletionException failure) {
            throw failure.getCause() instanceof BoltmemException cause ? cause : failure;
        }
    }

    private Stream<Region> regions(Broker broker, @Nullable String where) {
        if (refs.isEmpty()) {
            ListOptions options = Label.requiring(labels).search(search).newestFirst(order == Order.NEWEST);
            return broker.regions(options.node(where)).limit(limit == null ? Long.MAX_VALUE : limit);
        }
        List<Region> named = new ArrayList<>();
        for (String ref : refs) {
            try {
                named.add(where == null ? broker.get(ref) : broker.get(ref, where, Wait.NONE));
                found.add(ref);
            } catch (ApiException.RegionNotFound missing) {
                if (!allNodes) {
                    report(missing);
                }
            }
        }
        return named.stream().filter(region -> labels.stream().allMatch(label -> label.isOn(region)));
    }

    private void reportGaps() {
        for (JsonObject silent : unanswered) {
            report(
                    ExitCode.TRANSFER_FAILED,
                    "The regions of " + silent.text("node") + " are not listed. " + silent.text("reason"));
        }
        for (String ref : refs) {
            if (!found.contains(ref)) {
                report(ExitCode.NOT_FOUND, "No node that answered has a region \"" + ref + "\".");
            }
        }
    }
}
