package dev.boltmem.cli.cache;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.common.Sizes;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        customSynopsis = {
            "boltmem cache [OPTIONS]",
            "       boltmem cache clear [--identity HEX] [--everywhere] [OPTIONS]"
        },
        description = "Show this node's prefix cache, or empty it.")
public final class CacheCommand extends BrokerCommand {
    enum Action {
        CLEAR
    }

    @Parameters(arity = "0..1", paramLabel = "clear", description = "Remove the entries, from memory and from disk.")
    @Nullable
    Action action;

    @Option(
            names = "--identity",
            paramLabel = "HEX",
            description = "Clear only this identity, as `boltmem cache` lists it.")
    @Nullable
    String identity;

    @Option(names = "--everywhere", description = "Clear on every node within reach.")
    boolean everywhere;

    public CacheCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        if (action == null && (identity != null || everywhere)) {
            throw CommandFailure.usage("--identity and --everywhere go with `boltmem cache clear`.");
        }
        // An unset variable in a script must not clear everything.
        if (identity != null && !identity.matches("\\p{XDigit}{64}")) {
            throw CommandFailure.usage("--identity takes the 64 hex digits that `boltmem cache` lists.");
        }
        try {
            if (action == null) {
                show(broker.cacheStatus());
            } else {
                clear(broker);
            }
        } catch (ApiException.NotFound noSuchRoute) {
            throw CommandFailure.of(
                    ExitCode.FAILURE, "The broker at " + broker.url() + " has no prefix cache. Upgrade it.");
        }
    }

    private void show(JsonObject status) {
        if (json) {
            streams.out.println(status);
            return;
        }
        new Table()
                .row("node", status.text("node"))
                .row("memory", tier(status, "entries", "bytes", "limitBytes"))
                .row("disk", tier(status, "diskEntries", "diskBytes", "diskLimitBytes"))
                .row("tokens saved", Long.toString(status.number("tokensSaved")))
                .row("lookups", Long.toString(status.number("lookups")))
                .row("hits", counts(status.object("hits")))
                .row("misses", counts(status.object("misses")))
                .row("evictions", counts(status.object("evictions")))
                .row("disk writes", counts(status.object("diskWrites")))
                .row("disk written", Sizes.format(status.number("diskWrittenBytes")))
                .print(streams);
        List<JsonObject> identities = status.objects("identities");
        if (!identities.isEmpty()) {
            Table table = new Table().row("IDENTITY", "ENTRIES", "MEMORY");
            identities.forEach(each -> table.row(
                    each.optionalText("identity").orElse(""),
                    Long.toString(each.number("entries")),
                    Sizes.format(each.number("bytes")).replace(" ", "")));
            streams.out.println();
            table.print(streams);
        }
    }

    private static String tier(JsonObject status, String entries, String bytes, String limit) {
        return status.number(limit) == 0
                ? "off"
                : entries(status.number(entries)) + " in " + Sizes.format(status.number(bytes)) + " of "
                        + Sizes.format(status.number(limit));
    }

    private static String counts(JsonObject byName) {
        String text = byName.members().keySet().stream()
                .filter(name -> byName.number(name) > 0)
                .map(name -> byName.number(name) + " " + name)
                .collect(Collectors.joining(", "));
        return text.isEmpty() ? "none" : text;
    }

    private void clear(Broker broker) {
        JsonObject removed = broker.clearCache(identity, everywhere);
        print(
                removed,
                "Removed " + entries(removed.number("entries")) + " from memory and " + removed.number("diskEntries")
                        + " from disk.");
        List<JsonObject> unanswered = removed.objects("unanswered");
        if (!unanswered.isEmpty()) {
            streams.out.flush();
            throw CommandFailure.of(
                    ExitCode.TRANSFER_FAILED,
                    unanswered.stream()
                            .map(node ->
                                    "The cache of " + node.text("node") + " is not cleared. " + node.text("reason"))
                            .collect(Collectors.joining(" ")));
        }
    }

    private static String entries(long count) {
        return count + (count == 1 ? " entry" : " entries");
    }
}
