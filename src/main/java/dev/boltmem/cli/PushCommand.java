package dev.boltmem.cli;

import dev.boltmem.client.Broadcast;
import dev.boltmem.client.BroadcastOptions;
import dev.boltmem.client.Broker;
import dev.boltmem.common.Sizes;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Copy a region to a peer, or a model or a sealed region to all.")
final class PushCommand extends TransferCommand {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "NODE",
            description = "The peer, as `boltmem topology` names it.")
    @Nullable
    String node;

    @Option(names = "--all", description = "To every other node, with the region's parts. Skips what a node has.")
    boolean all;

    PushCommand(Streams streams) {
        super(streams);
    }

    @Override
    void run(Broker broker, Undo undo) {
        String peer = node;
        if (all == (peer != null)) {
            throw CommandFailure.usage("Give either a NODE or --all.");
        }
        if (peer == null) {
            pushToAll(broker, undo);
        } else {
            follow(options -> broker.push(ref, peer, options), undo);
        }
    }

    private void pushToAll(Broker broker, Undo undo) {
        BroadcastOptions options = broadcastOptions();
        Broadcast broadcast = undo.make(
                () -> broker.pushToAll(ref, options),
                running -> reportCancel("Broadcast", running.cancel().info()));
        try (ProgressBar progress = progressBar(undo)) {
            while (!broadcast.endsWithin(ProgressBar.INTERVAL)) {
                progress.show(broadcast.bytesDone() + broadcast.bytesSkipped(), broadcast.bytes());
            }
        }
        undo.commit();
        if (!json) {
            printNodes(broadcast);
        }
        broadcast.await();
        print(
                broadcast.info(),
                String.format(
                        Locale.ROOT,
                        "Sent %s and skipped %s in %.1f ms.",
                        Sizes.format(broadcast.bytesDone()),
                        Sizes.format(broadcast.bytesSkipped()),
                        broadcast.durationMs()));
    }

    private BroadcastOptions broadcastOptions() {
        if (destination != null || signal != null || ttlSeconds != null) {
            throw CommandFailure.usage(
                    "--all makes sealed copies of the same name, so it takes no --as, --signal or --ttl.");
        }
        BroadcastOptions options = BroadcastOptions.defaults().transport(transport);
        return timeoutSeconds == null ? options : options.timeoutMs(timeoutSeconds * 1000L);
    }

    private void printNodes(Broadcast broadcast) {
        Table table = new Table().row("NODE", "FROM", "STATE", "SENT", "SKIPPED", "ERROR");
        for (Broadcast.Delivery delivery : broadcast.nodes()) {
            table.row(
                    delivery.node(),
                    delivery.from(),
                    delivery.state().name().toLowerCase(Locale.ROOT),
                    Sizes.format(delivery.bytesDone()).replace(" ", ""),
                    Sizes.format(delivery.bytesSkipped()).replace(" ", ""),
                    delivery.error().map(error -> error.detail()).orElse(""));
        }
        table.print(streams);
        // The table comes before any error on standard error.
        streams.out.flush();
    }
}
