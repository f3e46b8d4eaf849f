package dev.boltmem.cli.region;

import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.Region;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.StringJoiner;

/** The rows that {@code ls} prints. */
final class RegionTable {
    private final Table table = new Table();
    private final boolean withNode;

    RegionTable(boolean withNode) {
        this.withNode = withNode;
        row("NODE", "NAME", "ID", "SIZE", "TYPE", "STATE", "SIGNAL", "EXPIRES", "DETAILS");
    }

    void add(Region region) {
        row(
                region.node(),
                region.name().orElse(""),
                region.id(),
                Table.size(region.size()),
                type(region),
                state(region),
                Long.toString(region.signalValue()),
                expiry(region),
                details(region));
    }

    void print(Streams streams) {
        table.print(streams);
    }

    private void row(String... cells) {
        table.row(Arrays.copyOfRange(cells, withNode ? 0 : 1, cells.length));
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
