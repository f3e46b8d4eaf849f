package dev.boltmem.cli;

import dev.boltmem.client.Broker;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.Region;
import dev.boltmem.client.Weights;
import dev.boltmem.common.Sizes;
import dev.boltmem.common.Threads;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Read a safetensors model into shared memory. The broker must be on this machine.")
final class LoadCommand extends BrokerCommand {
    private static final long CLEAN_UP_MS = 10_000;

    @Parameters(paramLabel = "PATH", description = "A safetensors file, an index, or a folder with either.")
    Path path = Path.of("");

    @Option(
            names = "--name",
            paramLabel = "NAME",
            description = "Default: that of the folder, the file, or the Hugging Face repository.")
    @Nullable
    String name;

    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    LoadCommand(Streams streams) {
        super(streams);
    }

    @Override
    void run(Broker broker, Undo undo) {
        try (Weights weights = load(name == null ? ModelName.of(path) : name, undo)) {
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

    private Weights load(String model, Undo undo) {
        try (Broker loader = connectForSharing();
                ProgressBar progress = progressBar(undo)) {
            undo.make(Thread::currentThread, this::stop);
            return loader.loadSafetensors(path, model, progress::show);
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
