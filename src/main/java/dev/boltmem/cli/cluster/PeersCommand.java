package dev.boltmem.cli.cluster;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        customSynopsis = "boltmem peers [OPTIONS] [forget NODE]",
        description = "List the peers and their links, or have every node forget one that is gone for good.")
public final class PeersCommand extends BrokerCommand {
    @Parameters(hidden = true)
    List<String> words = new ArrayList<>();

    public PeersCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        if (words.isEmpty()) {
            list(broker.peers());
        } else if (words.size() == 2 && words.get(0).equals("forget")) {
            JsonObject reply = broker.forgetPeer(words.get(1));
            List<String> unanswered = reply.strings("unanswered");
            print(
                    reply,
                    "Forgot " + words.get(1) + " on " + String.join(", ", reply.strings("nodes")) + "."
                            + (unanswered.isEmpty()
                                    ? ""
                                    : " These did not answer, or are too old to, and forget it when they restart: "
                                            + String.join(", ", unanswered) + "."));
        } else {
            throw CommandFailure.usage("The only action is `boltmem peers forget NODE`.");
        }
    }

    private void list(List<JsonObject> peers) {
        if (json) {
            streams.out.println(JsonObject.EMPTY.with("peers", peers));
            return;
        }
        Table table = new Table().row("NODE", "STATE", "ADDRESS", "LINKS", "NOTES");
        for (JsonObject peer : peers) {
            StringJoiner links = new StringJoiner(",");
            StringJoiner notes = new StringJoiner(" ");
            peer.optionalText("reason").ifPresent(notes::add);
            if (peer.text("state").equals("up") && peer.has("encrypted") && !peer.flag("encrypted")) {
                notes.add("Not encrypted, since its release cannot.");
            }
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
