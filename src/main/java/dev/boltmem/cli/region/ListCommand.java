package dev.boltmem.cli.region;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.Region;
import dev.boltmem.client.Wait;
import dev.boltmem.common.Sizes;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "List regions, oldest first.")
public final class ListCommand extends BrokerCommand {
    @Parameters(paramLabel = "REGION", description = "Ids or names. Default: all regions.")
    List<String> refs = new ArrayList<>();

    @Option(
            names = {"-l", "--label"},
            paramLabel = "KEY=VALUE",
            description = "Only regions with this label. May be repeated.")
    Map<String, String> labels = new LinkedHashMap<>();

    @Option(names = "--node", paramLabel = "NODE", description = "Look for the named regions on this peer.")
    @Nullable
    String node;

    public ListCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        if (refs.isEmpty() && node != null) {
            throw CommandFailure.usage(
                    "--node needs the regions' names. To list all of a peer's regions, give its --url.");
        }
        List<Region> regions = refs.isEmpty() ? broker.regions(labels).toList() : named(broker);
        if (json) {
            streams.out.println(JsonObject.EMPTY.with(
                    "regions", regions.stream().map(Region::info).toList()));
            return;
        }
        Table table = new Table().row("NAME", "ID", "SIZE", "TYPE", "STATE", "SIGNAL", "EXPIRES", "DETAILS");
        for (Region region : regions) {
            table.row(
                    region.name().orElse(""),
                    region.id(),
                    Sizes.format(region.size()).replace(" bytes", "B").replace(" ", ""),
                    type(region),
                    state(region),
                    Long.toString(region.signalValue()),
                    expiry(region),
                    details(region));
        }
        table.print(streams);
    }

    private List<Region> named(Broker broker) {
        List<Region> regions = new ArrayList<>();
        for (String ref : refs) {
            try {
                Region region = node == null ? broker.get(ref) : broker.get(ref, node, Wait.NONE);
                if (region.labels().entrySet().containsAll(labels.entrySet())) {
                    regions.add(region);
                }
            } catch (ApiException.RegionNotFound missing) {
                report(missing);
            }
        }
        return regions;
    }

    private static String type(Region region) {
        return region.dtype().orElse("")
                + region.shape().map(shape -> shape.toString().replace(" ", "")).orElse("");
    }

    private static String state(Region region) {
        return region.failure().isPresent() ? "failed" : region.isSealed() ? "sealed" : "open";
    }

    private static String expiry(Region region) {
        return region.expiresAt()
                .map(moment -> moment.truncatedTo(ChronoUnit.SECONDS).toString())
                .orElse("");
    }

    private static String details(Region region) {
        StringJoiner details = new StringJoiner(" ");
        region.labels().forEach((key, value) -> details.add(key + "=" + value));
        region.failure().ifPresent(reason -> details.add("(" + reason + ")"));
        return details.toString();
    }
}
