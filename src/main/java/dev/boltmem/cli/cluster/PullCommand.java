package dev.boltmem.cli.cluster;

import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.Broker;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(description = "Copy a region or a whole model from a peer.")
public final class PullCommand extends TransferCommand {
    @Parameters(index = "1", paramLabel = "NODE", description = "The peer, as `boltmem topology` names it.")
    String node = "";

    public PullCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        if (isModel(broker, ref, node)) {
            followBroadcast(options -> broker.pullModel(ref, node, options), undo);
        } else {
            follow(options -> broker.pull(ref, node, options), undo);
        }
    }
}
