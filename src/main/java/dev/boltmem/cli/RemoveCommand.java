package dev.boltmem.cli;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Delete regions. Workers that hold one keep its bytes until they let go.")
final class RemoveCommand extends BrokerCommand {
    @Parameters(paramLabel = "REGION", arity = "1..*", description = "Ids or names.")
    List<String> refs = new ArrayList<>();

    @Option(
            names = {"-f", "--force"},
            description = "A missing region is no error.")
    boolean force;

    @Option(names = "--node", paramLabel = "NODE", description = "Delete them on this peer.")
    @Nullable
    String node;

    RemoveCommand(Streams streams) {
        super(streams);
    }

    @Override
    void run(Broker broker, Undo undo) {
        List<String> deleted = new ArrayList<>();
        for (String ref : refs) {
            try {
                if (node == null) {
                    broker.delete(ref);
                } else {
                    broker.delete(ref, node);
                }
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
}
