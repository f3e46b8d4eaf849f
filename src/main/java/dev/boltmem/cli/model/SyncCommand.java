package dev.boltmem.cli.model;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.CommandFailure;
import dev.boltmem.cli.command.ExitCode;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.ProgressBar;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.ApiException;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.SyncOptions;
import dev.boltmem.client.SyncResult;
import dev.boltmem.common.Sizes;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        description =
                "Put a folder on every node's disk, under its boltmem.models-dir. Running it again resumes, updates or repairs.")
public final class SyncCommand extends BrokerCommand {
    @Parameters(paramLabel = "FOLDER", description = "Any folder, such as a hub snapshot or one with a GGUF file.")
    @Nullable
    Path folder;

    @Option(
            names = "--name",
            paramLabel = "NAME",
            description = "Its path under models-dir. Default: its own name, or a snapshot's hub id.")
    @Nullable
    String name;

    @Option(
            names = "--to",
            split = ",",
            paramLabel = "NODE",
            description = "Only these nodes. Default: all, this one too.")
    List<String> nodes = new ArrayList<>();

    @Option(names = "--replace", description = "Delete what has that name even if no sync wrote it.")
    boolean replace;

    public SyncCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        List<SyncResult> results = sync(progressBar(undo));
        boolean anyTookIt = results.stream().anyMatch(result -> result.error().isEmpty());
        for (SyncResult result : results) {
            ApiException error = result.error().orElse(null);
            JsonObject line = JsonObject.EMPTY.with("node", result.node());
            if (error == null) {
                print(
                        line.with("path", result.path()).with("bytesSent", result.bytesSent()),
                        result.node() + " has " + result.path() + "; " + Sizes.format(result.bytesSent())
                                + " had to be written.");
            } else if (error instanceof ApiException.RequirementNotMet && nodes.isEmpty() && anyTookIt) {
                print(line.with("skipped", error.detail()), error.detail());
            } else {
                report(
                        ExitCode.of(error),
                        error.problem()
                                .with("node", result.node())
                                .with("detail", result.node() + ": " + error.detail()));
            }
        }
    }

    private List<SyncResult> sync(ProgressBar bar) {
        SyncOptions options = SyncOptions.defaults()
                .nodes(nodes.toArray(String[]::new))
                .replace(replace)
                .progress(bar::show);
        try (bar;
                Broker sharing = connectForSharing()) {
            return sharing.sync(Objects.requireNonNull(folder), name == null ? options : options.name(name));
        } catch (IOException failure) {
            throw CommandFailure.cannot("sync " + folder, failure);
        }
    }
}
