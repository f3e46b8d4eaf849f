package dev.boltmem.cli.model;

import dev.boltmem.cli.command.BrokerCommand;
import dev.boltmem.cli.command.Undo;
import dev.boltmem.cli.terminal.ProgressBar;
import dev.boltmem.cli.terminal.Streams;
import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.LoadOptions;
import dev.boltmem.client.Region;
import dev.boltmem.client.Weights;
import dev.boltmem.common.Sizes;
import dev.boltmem.concurrent.Threads;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        description =
                "Put a model in shared memory, with its configuration and tokenizer. The broker must be on this machine.")
public final class LoadCommand extends BrokerCommand {
    private static final long CLEAN_UP_MS = 10_000;

    @Parameters(paramLabel = "SOURCE", description = "A folder, a safetensors file, or a hub id in the hub's cache.")
    String source = "";

    @Option(
            names = "--name",
            paramLabel = "NAME",
            description = "Default: that of the folder, the file, or the Hugging Face repository.")
    @Nullable
    String name;

    @Option(names = "--replace", description = "Unload another model of that name first.")
    boolean replace;

    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    public LoadCommand(Streams streams) {
        super(streams);
    }

    @Override
    protected void run(Broker broker, Undo undo) {
        try (Weights weights = load(undo)) {
            long bytes = weights.parts().stream().mapToLong(Region::size).sum();
            int tensors = weights.tensors().size();
            print(
                    JsonObject.EMPTY
                            .with("name", weights.name())
                            .with("tensors", tensors)
                            .with("bytes", bytes)
                            .with(
                                    "parts",
                                    weights.parts().stream().map(Region::info).toList()),
                    "Loaded " + weights.name() + ": " + tensors + (tensors == 1 ? " tensor" : " tensors") + " in "
                            + Sizes.format(bytes) + ".");
        }
    }

    private Weights load(Undo undo) {
        try (Broker loader = connectForSharing();
                ProgressBar progress = progressBar(undo)) {
            undo.make(Thread::currentThread, this::stop);
            LoadOptions options = LoadOptions.defaults()
                    .replace(replace)
                    .progress(progress::show)
                    .notices(streams::complain);
            return loader.loadModel(source, name == null ? options : options.name(name));
        } finally {
            ended.complete(null);
        }
    }

    /** Just exiting could leave some regions kept. An interrupted load ends with all of them or none. */
    private void stop(Thread loading) {
        if (!ended.isDone()) {
            loading.interrupt();
            Threads.awaitEnd(ended, CLEAN_UP_MS);
        }
    }
}
