package dev.boltmem.cli;

import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.Transfer;
import dev.boltmem.client.TransferOptions;
import dev.boltmem.common.Sizes;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Starts a transfer and follows it to its end. Ctrl-C cancels it. */
abstract class TransferCommand extends BrokerCommand {
    @Command(description = "Copy a region to a peer.")
    static final class Push extends TransferCommand {
        Push(Streams streams) {
            super(streams);
        }

        @Override
        Transfer start(Broker broker, TransferOptions options) {
            return broker.push(ref, node, options);
        }
    }

    @Command(description = "Copy a region from a peer.")
    static final class Pull extends TransferCommand {
        Pull(Streams streams) {
            super(streams);
        }

        @Override
        Transfer start(Broker broker, TransferOptions options) {
            return broker.pull(ref, node, options);
        }
    }

    @Parameters(index = "0", paramLabel = "REGION", description = "The source's id or name.")
    String ref = "";

    @Parameters(index = "1", paramLabel = "NODE", description = "The peer, as `boltmem peers` names it.")
    String node = "";

    @Option(
            names = "--as",
            paramLabel = "REGION",
            description = "The destination, which is made if it is missing. Default: the source's name.")
    @Nullable
    String destination;

    @Option(names = "--signal", paramLabel = "N", description = "Afterwards, raise the destination's signal to this.")
    @Nullable
    Long signal;

    @Option(names = "--seal", description = "Afterwards, make the destination read-only.")
    boolean seal;

    @Option(
            names = "--ttl",
            paramLabel = "SECONDS",
            description = "A destination that is made expires after this long.")
    @Nullable
    Long ttlSeconds;

    @Option(
            names = "--transport",
            paramLabel = "KIND",
            description = "auto, rdma or tcp. rdma fails instead of falling back.")
    String transport = "auto";

    @Option(
            names = "--timeout",
            paramLabel = "SECONDS",
            description = "Fail after this long without progress. Default: 60.")
    @Nullable
    Integer timeoutSeconds;

    TransferCommand(Streams streams) {
        super(streams);
    }

    abstract Transfer start(Broker broker, TransferOptions options);

    @Override
    void run(Broker broker, Undo undo) {
        Transfer transfer = undo.make(() -> start(broker, options()), this::cancel);
        try (ProgressBar progress = progressBar(undo)) {
            while (!transfer.endsWithin(ProgressBar.INTERVAL)) {
                progress.show(transfer.bytesDone(), transfer.bytes());
            }
        }
        undo.commit();
        transfer.await();
        print(transfer.info(), summary(transfer));
        if (!json) {
            transfer.fallbackReason().ifPresent(reason -> streams.complain("RDMA was not used: " + reason));
        }
    }

    private void cancel(Transfer transfer) {
        String state = transfer.cancel().info().text("state");
        streams.complain("Transfer " + transfer.id()
                + (state.equals("cancelled") ? " was cancelled." : " was told to stop; its state is " + state + "."));
    }

    private TransferOptions options() {
        TransferOptions options = TransferOptions.defaults().seal(seal).transport(transport);
        options = destination == null ? options : options.to(destination);
        options = signal == null ? options : options.signal(signal);
        options = ttlSeconds == null ? options : options.ttlSeconds(ttlSeconds);
        return timeoutSeconds == null ? options : options.timeoutMs(timeoutSeconds * 1000L);
    }

    private static String summary(Transfer transfer) {
        JsonObject destination = transfer.info().object("destination");
        return String.format(
                Locale.ROOT,
                "Copied %s to %s on %s over %s in %.1f ms.",
                Sizes.format(transfer.bytes()),
                destination.optionalText("region").or(transfer::destinationId).orElseThrow(),
                destination.text("node"),
                transfer.transport().orElseThrow(),
                transfer.durationMs());
    }
}
