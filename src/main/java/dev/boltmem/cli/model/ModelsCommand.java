package dev.boltmem.cli.model;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.cli.terminal.Table;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.Weights;
import dev.boltmem.common.Sizes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "List the models, and the nodes that have them.")
public final class ModelsCommand extends BrokerCommand {
    @Parameters(arity = "0..1", paramLabel = "MODEL", description = "A name or a hub id. Default: all models.")
    @Nullable
    String ref;

    @Option(names = "--fingerprint", description = "Print only the fingerprint of this node's MODEL.")
    boolean fingerprint;

    public ModelsCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        if (fingerprint) {
            printFingerprint(broker);
            return;
        }
        JsonObject listing = broker.modelListing(ref, null);
        if (json) {
            streams.out.println(listing);
            return;
        }
        Map<List<String>, StringJoiner> nodes = new LinkedHashMap<>();
        for (JsonObject model : listing.objects("models")) {
            List<String> row = List.of(
                    model.text("name"),
                    Sizes.format(model.number("bytes")).replace(" ", ""),
                    model.text("state"),
                    origin(model),
                    model.optionalText("sourceVersion").orElse(""));
            nodes.computeIfAbsent(row, first -> new StringJoiner(",")).add(model.text("node"));
        }
        Table table = new Table().row("NAME", "SIZE", "STATE", "NODES", "SOURCE");
        nodes.forEach((row, names) -> table.row(row.get(0), row.get(1), row.get(2), names.toString(), row.get(3)));
        table.print(streams);
        streams.out.flush();
        for (JsonObject silent : listing.objects("unanswered")) {
            streams.complain("The models of " + silent.text("node") + " are not listed. " + silent.text("reason"));
        }
    }

    private void printFingerprint(Broker broker) {
        if (ref == null) {
            throw CommandFailure.usage("--fingerprint needs a MODEL.");
        }
        try (Weights model = broker.tensors(ref)) {
            String text = model.fingerprint();
            print(JsonObject.EMPTY.with("name", model.name()).with("fingerprint", text), text);
        }
    }

    private static String origin(JsonObject model) {
        return model.has("preparedFrom")
                ? model.text("preparedFrom") + ", prepared for "
                        + model.optionalText("preparedFor").orElse("an engine")
                : model.optionalText("source").orElse("");
    }
}
