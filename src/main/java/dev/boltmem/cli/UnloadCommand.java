package dev.boltmem.cli;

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
final class UnloadCommand extends BrokerCommand {
    @Parameters(paramLabel = "NAME", arity = "1..*", description = "The models' names.")
    List<String> names = new ArrayList<>();

    @Option(
            names = {"-f", "--force"},
            description = "A missing model is no error.")
    boolean force;

    UnloadCommand(Streams streams) {
        super(streams);
    }

    @Override
    void run(Broker broker, Undo undo) {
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
