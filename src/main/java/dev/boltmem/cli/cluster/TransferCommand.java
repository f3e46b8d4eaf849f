package dev.boltmem.cli.cluster;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.ProgressBar;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.Broadcast;
import dev.boltmem.client.BroadcastOptions;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.Transfer;
import dev.boltmem.client.TransferOptions;
import dev.boltmem.common.Sizes;
import dev.boltmem.transfer.protocol.Fallback;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Starts a transfer or a broadcast, and follows it to its end. Ctrl-C cancels it. */
abstract class TransferCommand extends BrokerCommand {
    @Parameters(index = "0", paramLabel = "REGION", description = "The source's id or name, or a model's hub id.")
    String ref = "";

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

    @Option(names = "--replace", description = "Unload another model of that name at the destination first.")
    boolean replace;

    @Option(
            names = {"-v", "--verbose"},
            description = "If a region went over TCP, say why RDMA was not used.")
    boolean verbose;

    TransferCommand(Streams streams) {
        super(streams);
    }

    void follow(Function<TransferOptions, Transfer> start, Undo undo) {
        Transfer transfer = undo.make(
                () -> start.apply(options()),
                running -> reportCancel("Transfer", running.cancel().info()));
        try (ProgressBar progress = progressBar(undo)) {
            while (!transfer.endsWithin(ProgressBar.INTERVAL)) {
                progress.show(transfer.bytesDone(), transfer.bytes());
            }
        }
        undo.commit();
        transfer.await();
        print(transfer.info(), summary(transfer) + whyNotRdma(transfer));
    }

    /** Every transfer of a cluster without RDMA has a long reason, which is no news and no failure. */
    private String whyNotRdma(Transfer transfer) {
        String briefly = switch (transfer.info().optionalText("fallbackKind").orElse("")) {
            case Fallback.LINK_DOWN -> " The RDMA link is down";
            case Fallback.LINK_FAILED -> " The RDMA link failed";
            default -> " RDMA was not used";
        };
        return transfer.fallbackReason()
                .map(reason -> briefly + (verbose ? ". " + reason : "; --verbose says why."))
                .orElse("");
    }

    void followBroadcast(Function<BroadcastOptions, Broadcast> start, Undo undo) {
        BroadcastOptions options = broadcastOptions();
        Broadcast broadcast = undo.make(
                () -> start.apply(options),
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
                    "A model, and a push with --all, make sealed copies of the same name, so they take no --as, --signal or --ttl.");
        }
        BroadcastOptions options =
                BroadcastOptions.defaults().transport(transport).replace(replace);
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

    private void reportCancel(String kind, JsonObject reply) {
        String state = reply.text("state");
        streams.complain(kind + " " + reply.text("id")
                + (state.equals("cancelled") ? " was cancelled." : " was told to stop; its state is " + state + "."));
    }

    private TransferOptions options() {
        if (replace) {
            throw CommandFailure.usage(
                    "--replace is for a model, or for a push with --all, and " + ref + " is no model.");
        }
        TransferOptions options = TransferOptions.defaults().seal(seal).transport(transport);
        options = destination == null ? options : options.to(destination);
        options = signal == null ? options : options.signal(signal);
        options = ttlSeconds == null ? options : options.ttlSeconds(ttlSeconds);
        return timeoutSeconds == null ? options : options.timeoutMs(timeoutSeconds * 1000L);
    }

    private static String summary(Transfer transfer) {
        JsonObject destination = transfer.info().object("destination");
        List<String> route = transfer.route();
        return String.format(
                Locale.ROOT,
                "Copied %s to %s on %s over %s in %.1f ms%s.",
                Sizes.format(transfer.bytes()),
                destination.optionalText("region").or(transfer::destinationId).orElseThrow(),
                destination.text("node"),
                transfer.transport().orElseThrow(),
                transfer.durationMs(),
                route.size() > 2 ? ", along " + String.join(" -> ", route) : "");
    }
}
