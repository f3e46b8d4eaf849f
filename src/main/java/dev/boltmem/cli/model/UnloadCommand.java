package dev.boltmem.cli.model;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.InvalidWeightsException;
import dev.boltmem.client.JsonObject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Delete models, each with its parts, from this node or a peer.")
public final class UnloadCommand extends BrokerCommand {
    @Parameters(paramLabel = "NAME", arity = "1..*", description = "The models' names or hub ids.")
    List<String> names = new ArrayList<>();

    @Option(
            names = {"-f", "--force"},
            description = "A missing model is no error.")
    boolean force;

    @Option(names = "--node", paramLabel = "NODE", description = "Unload them on this peer.")
    @Nullable
    String node;

    public UnloadCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        List<String> unloaded = new ArrayList<>();
        for (String name : names) {
            try {
                if (node == null) {
                    broker.unload(name);
                } else {
                    broker.unload(name, node);
                }
                unloaded.add(name);
            } catch (ApiException.RegionNotFound missing) {
                if (!force) {
                    report(missing);
                }
            } catch (ApiException.InvalidRequest | InvalidWeightsException notAModel) {
                report(notAModel);
            }
        }
        if (json) {
            streams.out.println(JsonObject.EMPTY.with("unloaded", unloaded));
        }
    }
}
