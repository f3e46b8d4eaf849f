package dev.boltmem.cli.cluster;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import java.util.List;
import java.util.StringJoiner;
import picocli.CommandLine.Command;

@Command(description = "List the peers and their links.")
public final class PeersCommand extends BrokerCommand {
    public PeersCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        List<JsonObject> peers = broker.peers();
        if (json) {
            streams.out.println(JsonObject.EMPTY.with("peers", peers));
            return;
        }
        Table table = new Table().row("NODE", "STATE", "ADDRESS", "LINKS", "NOTES");
        for (JsonObject peer : peers) {
            StringJoiner links = new StringJoiner(",");
            StringJoiner notes = new StringJoiner(" ");
            peer.optionalText("reason").ifPresent(notes::add);
            for (JsonObject link : peer.objects("links")) {
                String name = link.optionalText("device").orElse(link.text("transport"));
                links.add(name + ":" + link.text("state"));
                link.optionalText("reason").ifPresent(reason -> notes.add(name + ": " + reason));
            }
            table.row(
                    peer.optionalText("node").orElse(""),
                    peer.text("state"),
                    peer.text("address"),
                    links.toString(),
                    notes.toString());
        }
        table.print(streams);
    }
}
