package dev.boltmem.cli;

import dev.boltmem.client.Broker;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(description = "Copy a region from a peer.")
final class PullCommand extends TransferCommand {
    @Parameters(index = "1", paramLabel = "NODE", description = "The peer, as `boltmem topology` names it.")
    String node = "";

    PullCommand(Streams streams) {
        super(streams);
    }

    @Override
    void run(Broker broker, Undo undo) {
        follow(options -> broker.pull(ref, node, options), undo);
    }
}
