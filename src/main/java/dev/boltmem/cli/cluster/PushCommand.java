package dev.boltmem.cli.cluster;

import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.Broker;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Copy a region or a whole model to a peer, or a sealed region or a model to all.")
public final class PushCommand extends TransferCommand {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "NODE",
            description = "The peer, as `boltmem topology` names it.")
    @Nullable
    String node;

    @Option(names = "--all", description = "To every other node, with the region's parts. Skips what a node has.")
    boolean all;

    public PushCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        String peer = node;
        if (all == (peer != null)) {
            throw CommandFailure.usage("Give either a NODE or --all.");
        }
        if (peer == null) {
            followBroadcast(options -> broker.pushToAll(ref, options), undo);
        } else if (isModel(broker, ref, broker.node().text("node"))) {
            followBroadcast(options -> broker.pushToAll(ref, options.nodes(peer)), undo);
        } else {
            follow(options -> broker.push(ref, peer, options), undo);
        }
    }
}
