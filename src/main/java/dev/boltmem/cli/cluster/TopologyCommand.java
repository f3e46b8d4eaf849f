package dev.boltmem.cli.cluster;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import java.util.List;
import picocli.CommandLine.Command;

@Command(description = "Show every node within reach, and the links between them.")
public final class TopologyCommand extends BrokerCommand {
    public TopologyCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        JsonObject topology = broker.topology();
        if (json) {
            streams.out.println(topology);
            return;
        }
        streams.say("Nodes: " + String.join(", ", topology.strings("nodes")));
        table(topology.objects("links")).print(streams);
    }

    public static Table table(List<JsonObject> links) {
        Table table = new Table().row("FROM", "TO", "TRANSPORT", "STATE", "FROM-DEVICE", "TO-DEVICE");
        for (JsonObject link : links) {
            table.row(
                    link.text("from"),
                    link.text("to"),
                    link.text("transport"),
                    link.text("state"),
                    link.optionalText("fromDevice").orElse(""),
                    link.optionalText("toDevice").orElse(""));
        }
        return table;
    }
}
