package dev.boltmem.cli.region;

import static java.util.stream.Collectors.joining;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.common.Sizes;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Delete regions, or whole models. Workers that hold one keep its bytes until they let go.")
public final class RemoveCommand extends BrokerCommand {
    private record Match(String id, String ref, long size) {}

    @Parameters(paramLabel = "REGION", description = "Ids, names or models' hub ids.")
    List<String> refs = new ArrayList<>();

    @Option(
            names = {"-l", "--label"},
            paramLabel = "KEY=VALUE",
            converter = Label.Parser.class,
            description = "Instead, delete every region that `ls` lists with this label. May be repeated.")
    List<Label> labels = new ArrayList<>();

    @Option(
            names = {"-f", "--force"},
            description = "A missing region, or a label that none has, is no error.")
    boolean force;

    @Option(names = "--node", paramLabel = "NODE", description = "Delete them on this peer.")
    @Nullable
    String node;

    private final List<String> deleted = new ArrayList<>();

    public RemoveCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        if (refs.isEmpty() == labels.isEmpty()) {
            throw CommandFailure.usage("Give either the regions' names or --label.");
        }
        String where = node == null ? broker.node().text("node") : node;
        if (labels.isEmpty()) {
            removeNamed(broker, where);
        } else {
            removeLabelled(broker, where);
        }
        if (json) {
            streams.out.println(JsonObject.EMPTY.with("deleted", deleted));
        }
    }

    /** It lists them all first and goes by ids, so a region that is made meanwhile stays, even under one of their names. */
    private void removeLabelled(Broker broker, String where) {
        List<Match> matches = broker.regions(Label.requiring(labels).node(node))
                .map(region -> new Match(region.id(), region.name().orElse(region.id()), region.size()))
                .toList();
        if (matches.isEmpty() && !force) {
            report(
                    ExitCode.NOT_FOUND,
                    "Node " + where + " has no region with "
                            + labels.stream().map(Label::toString).collect(joining(" and ")) + ".");
            return;
        }
        long bytes = 0;
        try {
            for (Match match : matches) {
                deleteIfThere(broker, match.id(), where);
                deleted.add(match.ref());
                bytes += match.size();
            }
        } catch (BoltmemException failure) {
            // The user did not name them, so must still hear what has gone.
            report(failure);
        }
        if (!json) {
            streams.say("Deleted " + deleted.size() + (deleted.size() == 1 ? " region" : " regions") + " on " + where
                    + ": " + Sizes.format(bytes) + ".");
        }
    }

    private static void deleteIfThere(Broker broker, String id, String where) {
        try {
            broker.delete(id, where);
        } catch (ApiException.RegionNotFound gone) {
            // It has expired, or is a manifest that went with its part.
        }
    }

    private void removeNamed(Broker broker, String where) {
        for (String ref : refs) {
            try {
                remove(broker, ref, where);
                deleted.add(ref);
            } catch (ApiException.RegionNotFound missing) {
                if (!force) {
                    report(missing);
                }
            } catch (ApiException.InvalidRequest notAName) {
                report(notAName);
            }
        }
    }

    private void remove(Broker broker, String ref, String where) {
        if (isModel(broker, ref, where)) {
            broker.unload(ref, where);
        } else {
            broker.delete(ref, where);
        }
    }
}
