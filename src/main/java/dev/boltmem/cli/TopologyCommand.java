package dev.boltmem.cli;

import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import picocli.CommandLine.Command;

@Command(description = "Show every node within reach, and the links between them.")
final class TopologyCommand extends BrokerCommand {
    TopologyCommand(Streams streams) {
        super(streams);
    }

    @Override
    void run(Broker broker, Undo undo) {
        JsonObject topology = broker.topology();
        if (json) {
            streams.out.println(topology);
            return;
        }
        streams.say("Nodes: " + String.join(", ", topology.strings("nodes")));
        Table table = new Table().row("FROM", "TO", "TRANSPORT", "STATE", "FROM-DEVICE", "TO-DEVICE");
        for (JsonObject link : topology.objects("links")) {
            table.row(
                    link.text("from"),
                    link.text("to"),
                    link.text("transport"),
                    link.text("state"),
                    link.optionalText("fromDevice").orElse(""),
                    link.optionalText("toDevice").orElse(""));
        }
        table.print(streams);
    }
}
