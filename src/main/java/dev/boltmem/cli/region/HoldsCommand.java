package dev.boltmem.cli.region;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.common.Sizes;
import dev.boltmem.memory.Slab;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        description = {
            "Show who holds this node's memory, with the largest holder first.",
            "A deleted region's memory is free again only when its last hold ends."
        })
public final class HoldsCommand extends BrokerCommand {
    private static final int NAMES_SHOWN = 3;

    /** A process may have several connections, which are one holder here. Its forked children are another. */
    private record Holder(String pid, String process, String kind) {
        static Holder of(JsonObject hold) {
            String id = hold.text("holder");
            String process = hold.optionalText("process").orElse("");
            if (!hold.has("pid") || hold.number("pid") <= 0) {
                return new Holder("", process, hold.text("kind") + " " + id);
            }
            return new Holder(
                    Long.toString(hold.number("pid")),
                    process,
                    id.startsWith("child of") ? "forked child" : hold.text("kind"));
        }
    }

    private record Total(Holder holder, int holds, long bytes, long deletedBytes, long ageMs, List<String> names) {
        static Total of(Map.Entry<Holder, List<JsonObject>> held) {
            List<JsonObject> holds = held.getValue();
            Set<String> seen = new HashSet<>();
            // A region counts once. The holds on the cache share a name, but each is on other memory.
            List<JsonObject> regions = holds.stream()
                    .filter(hold -> !hold.text("region").startsWith("r_") || seen.add(hold.text("region")))
                    .sorted(Comparator.comparingLong(hold -> -hold.number("bytes")))
                    .toList();
            return new Total(
                    held.getKey(),
                    holds.size(),
                    regions.stream().mapToLong(HoldsCommand::memoryOf).sum(),
                    regions.stream()
                            .filter(hold -> hold.flag("deleted"))
                            .mapToLong(HoldsCommand::memoryOf)
                            .sum(),
                    holds.get(0).number("ageMs"),
                    regions.stream().map(HoldsCommand::nameOf).distinct().toList());
        }
    }

    @Parameters(paramLabel = "REGION", description = "Only holds on these ids or names, or on these models' parts.")
    List<String> refs = new ArrayList<>();

    @Option(names = "--deleted", description = "Only holds on regions that have been deleted.")
    boolean deleted;

    @Option(names = "--each", description = "A line for each hold, oldest first, instead of one for each holder.")
    boolean each;

    public HoldsCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        List<JsonObject> holds = broker.holds().stream().filter(this::isWanted).toList();
        if (json) {
            streams.out.println(JsonObject.EMPTY.with("holds", holds));
        } else {
            (each ? byHold(holds) : byHolder(holds)).print(streams);
        }
    }

    private boolean isWanted(JsonObject hold) {
        String name = nameOf(hold);
        return (!deleted || hold.flag("deleted"))
                && (refs.isEmpty()
                        || refs.stream()
                                .anyMatch(ref -> ref.equals(hold.text("region"))
                                        || ref.equals(name)
                                        || name.startsWith(ref + ":")));
    }

    private static Table byHolder(List<JsonObject> holds) {
        Table table = new Table().row("PID", "PROCESS", "HOLDS", "SIZE", "DELETED", "AGE", "HOLDER", "REGIONS");
        holds.stream().collect(groupingBy(Holder::of, LinkedHashMap::new, toList())).entrySet().stream()
                .map(Total::of)
                .sorted(Comparator.comparingLong(Total::bytes).reversed())
                .forEach(total -> table.row(
                        total.holder().pid(),
                        total.holder().process(),
                        Integer.toString(total.holds()),
                        Table.size(total.bytes()),
                        total.deletedBytes() == 0 ? "" : Table.size(total.deletedBytes()),
                        age(total.ageMs()),
                        total.holder().kind(),
                        firstOf(total.names())));
        return table;
    }

    private static Table byHold(List<JsonObject> holds) {
        Table table = new Table().row("PID", "PROCESS", "NAME", "ID", "SIZE", "STATE", "AGE", "HOLDER");
        for (JsonObject hold : holds) {
            Holder holder = Holder.of(hold);
            table.row(
                    holder.pid(),
                    holder.process(),
                    hold.optionalText("name").orElse(""),
                    hold.text("region"),
                    Table.size(hold.number("bytes")),
                    hold.flag("deleted") ? "deleted" : "live",
                    age(hold.number("ageMs")),
                    holder.kind());
        }
        return table;
    }

    /** In whole pages, so that the totals match those of `status`. */
    private static long memoryOf(JsonObject hold) {
        return Sizes.roundUp(hold.number("bytes"), Slab.PAGE_BYTES);
    }

    private static String nameOf(JsonObject hold) {
        return hold.optionalText("name").orElse(hold.text("region"));
    }

    private static String firstOf(List<String> names) {
        return names.stream().limit(NAMES_SHOWN).collect(joining(", "))
                + (names.size() > NAMES_SHOWN ? " and " + (names.size() - NAMES_SHOWN) + " more" : "");
    }

    private static String age(long ms) {
        Duration age = Duration.ofMillis(ms);
        if (age.toDays() >= 2) {
            return age.toDays() + "d";
        }
        if (age.toHours() >= 2) {
            return age.toHours() + "h";
        }
        return age.toMinutes() >= 2 ? age.toMinutes() + "m" : age.toSeconds() + "s";
    }
}
