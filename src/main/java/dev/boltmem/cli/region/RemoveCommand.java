package dev.boltmem.cli.region;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Delete regions, or whole models. Workers that hold one keep its bytes until they let go.")
public final class RemoveCommand extends BrokerCommand {
    @Parameters(paramLabel = "REGION", arity = "1..*", description = "Ids, names or models' hub ids.")
    List<String> refs = new ArrayList<>();

    @Option(
            names = {"-f", "--force"},
            description = "A missing region is no error.")
    boolean force;

    @Option(names = "--node", paramLabel = "NODE", description = "Delete them on this peer.")
    @Nullable
    String node;

    public RemoveCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        String where = node == null ? broker.node().text("node") : node;
        List<String> deleted = new ArrayList<>();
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
        if (json) {
            streams.out.println(JsonObject.EMPTY.with("deleted", deleted));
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
