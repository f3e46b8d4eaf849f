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
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Delete models, each with its parts, from this node.")
public final class UnloadCommand extends BrokerCommand {
    @Parameters(paramLabel = "NAME", arity = "1..*", description = "The models' names or hub ids.")
    List<String> names = new ArrayList<>();

    @Option(
            names = {"-f", "--force"},
            description = "A missing model is no error.")
    boolean force;

    public UnloadCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        List<String> unloaded = new ArrayList<>();
        for (String name : names) {
            try {
                broker.unload(name);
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
