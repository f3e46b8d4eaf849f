package dev.boltmem.cli.cluster;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.common.Sizes;
import dev.boltmem.restart.keeper.KeeperStatus;
import java.net.ConnectException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;

@Command(description = "Show the broker's memory, peers and devices.")
public final class StatusCommand extends BrokerCommand {
    public StatusCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        JsonObject node = broker.node();
        List<JsonObject> peers = broker.peers();
        JsonObject devices = broker.devices();
        if (json) {
            streams.out.println(node.with("peers", peers).with("devices", devices));
            return;
        }
        long peersUp =
                peers.stream().filter(peer -> peer.text("state").equals("up")).count();
        Table table = new Table()
                .row(
                        "node",
                        node.text("node") + " at " + broker.url() + ", version " + node.text("version") + ", pid "
                                + node.number("pid"))
                .row("socket", node.text("socket"))
                .row("memory", memory(node))
                .row("regions", Long.toString(node.number("regions")))
                .row("holds", node.number("holds") + (node.number("holds") == 0 ? "" : "; `boltmem holds` shows whose"))
                .row("workers", Long.toString(node.number("workers")))
                .row(
                        "peers",
                        node.has("peerPort")
                                ? peersUp + " of " + peers.size() + " up"
                                : "none, as there is no boltmem.cluster-secret");
        if (node.has("restart")) {
            table.row("restart", restart(node.object("restart")));
        }
        Map<String, String> unavailable = devices.texts("unavailable");
        for (String kind : devices.members().keySet()) {
            if (!kind.equals("unavailable")) {
                table.row(
                        kind,
                        unavailable.containsKey(kind)
                                ? "unavailable: " + unavailable.get(kind)
                                : available(devices, kind));
            }
        }
        table.print(streams);
    }

    @Override
    protected void report(BoltmemException failure) {
        if (failure.getCause() instanceof ConnectException) {
            String keeper = KeeperStatus.noteFor(url != null ? url : System.getenv("BOLTMEM_URL"));
            report(ExitCode.UNREACHABLE, failure.getMessage() + keeper);
        } else {
            super.report(failure);
        }
    }

    private static String restart(JsonObject restart) {
        List<Long> awaited = restart.numbers("awaitedPids");
        return (restart.has("keeperPid")
                        ? "the keeper is process " + restart.number("keeperPid")
                        : "no keeper is running")
                + "; adopted " + restart.number("adoptedRegions") + " regions and " + restart.number("adoptedEntries")
                + " cache entries"
                + (awaited.isEmpty() ? "" : "; waiting for processes " + awaited + " to come back or let go")
                + restart.optionalText("problem").map(problem -> ". " + problem).orElse("");
    }

    private static String memory(JsonObject node) {
        long draining = node.number("drainingBytes");
        return Sizes.format(node.number("usedBytes")) + " of " + Sizes.format(node.number("capacityBytes")) + " used"
                + (draining == 0
                        ? ""
                        : ", " + Sizes.format(draining)
                                + " of it by deleted regions that are still held; `boltmem holds --deleted` shows by whom");
    }

    private static String available(JsonObject devices, String kind) {
        if (!kind.equals("verbs")) {
            return "available";
        }
        return devices.objects(kind).stream()
                .map(port -> port.text("device") + ":" + port.text("state"))
                .collect(Collectors.joining(", "));
    }
}
